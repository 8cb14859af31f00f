import * as z from 'zod'
import { type Fields, isFields, mapValues } from '../../core/data.ts'
import { UserError } from '../../core/errors.ts'
import type { IssuerContext } from '../../core/issuer.ts'
import type { SecretRef } from '../../core/placeholder.ts'
import { fieldsAsWritten } from '../../core/redactor.ts'
import { readIssued } from '../reply.ts'
import { type ApiSettings, insertedBy } from './settings.ts'

/** Sends the calls of one `api` issuer, with its credential, and only ever to its endpoint. */
export class ApiClient {
  /** Names the service in a message. */
  readonly service: string
  readonly #settings: ApiSettings
  readonly #context: IssuerContext

  constructor(settings: ApiSettings, context: IssuerContext) {
    this.service = new URL(settings.endpoint).origin
    this.#settings = settings
    this.#context = context
  }

  /** `inserts` are the values of the body's `{ insert }`s. */
  async send(method: string, path: string, body?: Fields, inserts: Fields = {}): Promise<Response> {
    const headers = new Headers({ accept: 'application/json', 'user-agent': 'driftwarden' })
    if (body) headers.set('content-type', 'application/json')
    for (const [name, value] of Object.entries(this.#settings.headers ?? {})) {
      headers.set(name, typeof value === 'string' ? value : await this.#headerText(value))
    }
    headers.set(...(await this.#authHeader()))
    const url = this.#settings.endpoint.replace(/\/$/, '') + path
    return this.#context.fetch(url, { method, headers, body: body && JSON.stringify(filled(body, inserts)) })
  }

  /** The JSON of a successful reply, with each number as the text that it was written as: an id may be too long to parse. */
  async read(response: Response): Promise<unknown> {
    await readIssued(response.clone(), z.json(), this.service)
    return fieldsAsWritten(`{"reply":${await response.text()}}`)?.reply
  }

  async #authHeader(): Promise<[string, string]> {
    const { auth } = this.#settings
    if ('username' in auth) {
      const pair = `${auth.username}:${(await this.#context.secret(auth.password)).reveal()}`
      return ['authorization', `Basic ${this.#context.protect(Buffer.from(pair).toString('base64')).reveal()}`]
    }
    const { token, header = 'authorization', prefix = header.toLowerCase() === 'authorization' ? 'Bearer ' : '' } = auth
    return [header, prefix + (await this.#headerText(token))]
  }

  async #headerText(reference: SecretRef): Promise<string> {
    const text = (await this.#context.secret(reference)).reveal().trim()
    if (/^[ -~]+$/.test(text)) return text
    const name = reference.secret
    throw new UserError(
      `the secret ${name} has a line break or a character that is not ASCII, so no header can carry it: run \`driftwarden secret set ${name}\``,
    )
  }
}

/** One step of a path. Escaping leaves `.` and `..` as they are, and they would lead elsewhere. */
export function pathStep(value: string | number): string {
  if (/^\.{0,2}$/.test(String(value))) throw new UserError(`"${value}" cannot be part of a path`)
  return encodeURIComponent(value)
}

function filled(part: unknown, inserts: Fields): unknown {
  const word = insertedBy(part)
  if (word !== undefined) return inserts[word]
  if (Array.isArray(part)) return part.map((item) => filled(item, inserts))
  return isFields(part) ? mapValues(part, (field) => filled(field, inserts)) : part
}
