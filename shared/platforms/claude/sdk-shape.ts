import type { Ref, SecretRef } from '../../core/placeholder.ts'

/** Every field and union member of a type, at every depth, whether or not it may be left out. */
export type Shape<T> = T extends Ref | SecretRef
  ? string
  : T extends readonly (infer Item)[]
    ? Shape<Item>[]
    : T extends object
      ? { [K in keyof T]-?: Shape<NonNullable<T[K]>> }
      : T

/** A call's parameters without those that become headers. */
export type Body<Params> = Omit<Params, 'betas' | 'workspace_id'>

/** Compiles only while both are the same type, so an SDK upgrade that adds a parameter fails the type check. */
export type Same<Ours extends Theirs, Theirs extends Back, Back = Ours> = Ours
