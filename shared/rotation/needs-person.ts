import { UserError } from '../core/errors.ts'

export class NeedsPerson extends UserError {
  override readonly name = 'NeedsPerson'
}
