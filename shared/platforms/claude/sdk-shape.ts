import type { Ref, SecretRef } from '../../core/placeholder.ts'

/**
 * Every field and union member of a type as a union of paths, such as `.tools[](custom).name: string`.
 * Paths, because the compiler takes two nested mapped types to be equal once it is a few levels down.
 */
export type Shape<T, Path extends string = ''> = Paths<NonNullable<Widened<T>>, Path>

/** Known values beside any string, as with model ids, add nothing. */
type Widened<T> = string extends T ? string | Exclude<T, string> : T

type Paths<T, Path extends string> = T extends Ref | SecretRef
  ? `${Path}: string`
  : T extends readonly (infer Item)[]
    ? Shape<Item, `${Path}[]`>
    : T extends string | number | boolean
      ? `${Path}: ${string extends T ? 'string' : number extends T ? 'number' : T}`
      : string extends keyof T
        ? `${Path}: record`
        : {
            [K in keyof T & string]-?: K extends 'type' ? Tagged<T, Path> : Field<T[K], `${Tagged<T, Path>}.${K}`>
          }[keyof T & string]

type Field<T, Path extends string> = Path | Shape<T, Path>

type Tagged<T, Path extends string> = 'type' extends keyof T ? `${Path}(${T['type'] & string})` : Path

/** A call's parameters without those that become headers. */
export type Body<Params> = Omit<Params, 'betas' | 'workspace_id'>

/** Compiles only while both are the same type, so an SDK upgrade that adds a parameter fails the type check. */
export type Same<Ours extends Theirs, Theirs extends Back, Back = Ours> = Ours
