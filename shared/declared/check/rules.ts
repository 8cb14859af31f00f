import type { Rule } from '../../core/rule.ts'
import { Evaluator, InvalidExpression } from '../../rules/expression.ts'
import type { Fault } from '../entry.ts'
import type { ConfigDocument } from './schemas.ts'

/** Refuses each expression that does not parse, or that could never give true or false. */
export function ruleFaults({ rules }: ConfigDocument): Fault[] {
  if (!rules) return []
  const evaluator = new Evaluator()
  return Object.entries(rules).flatMap(([name, rule]) => {
    try {
      evaluator.assertValid(rule.require)
      return []
    } catch (error) {
      if (!(error instanceof InvalidExpression)) throw error
      return { path: ['rules', name, 'require'], message: error.message, offset: error.offset }
    }
  })
}

export function rulesOf({ rules = {} }: ConfigDocument): Rule[] {
  return Object.entries(rules).map(([name, { kinds, require, severity = 'high', message, except = [] }]) => ({
    name,
    kinds,
    require,
    severity,
    message: message?.trim().replace(/\s+/g, ' '),
    except: except.map((start) => start.trim().replace(/\/+$/, '').normalize()),
  }))
}
