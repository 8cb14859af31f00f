import { RE2JS } from '@bufbuild/re2'
import type { ASTNode, ParseResult } from '@marcbachmann/cel-js'
import { TypeError as CelTypeError, Environment, EvaluationError, ParseError } from '@marcbachmann/cel-js'
import { messageOf } from '../core/errors.ts'
import { clip } from '../core/text.ts'

// All that knows of CEL's library.

/** What an expression sees. */
export interface Variables {
  spec: ReadonlyMap<string, unknown>
  kind: string
  name: string
  target: string
  bundle: string
  declared: boolean
}

/** Whether the expression is true, or why that cannot be told. The reason never quotes a value. */
export type Answer = boolean | { error: string }

/** The library's own `matches` is JavaScript's, which can backtrack for ever and cannot be replaced. */
const LINEAR_MATCHES = 're2Matches'

export class InvalidExpression extends Error {
  override readonly name = 'InvalidExpression'
  /** Into the expression's text. */
  readonly offset: number

  constructor(message: string, offset = 0) {
    super(message.replaceAll(LINEAR_MATCHES, 'matches'))
    this.offset = offset
  }
}

/** Compiles each expression and pattern once. One that was stopped part way must not be used again. */
export class Evaluator {
  readonly #programs = new Map<string, ParseResult>()
  readonly #patterns = new Map<string, RE2JS>()
  readonly #environment = new Environment({ enableOptionalTypes: true, homogeneousAggregateLiterals: false })
    .registerVariable('spec', 'map')
    .registerVariable('kind', 'string')
    .registerVariable('name', 'string')
    .registerVariable('target', 'string')
    .registerVariable('bundle', 'string')
    .registerVariable('declared', 'bool')
    .registerFunction('host(string): string', hostOf)
    .registerFunction(`string.${LINEAR_MATCHES}(string): bool`, (text: string, pattern: string) =>
      this.#pattern(pattern).test(text),
    )

  /** Throws `InvalidExpression`. */
  assertValid(source: string): void {
    this.#program(source)
  }

  evaluate(source: string, variables: Variables): Answer {
    try {
      const result: unknown = this.#program(source)(variables)
      return typeof result === 'boolean' ? result : { error: 'it gives neither true nor false' }
    } catch (error) {
      return { error: reasonFor(error, source) }
    }
  }

  #program(source: string): ParseResult {
    const program = this.#programs.get(source) ?? this.#compile(source)
    this.#programs.set(source, program)
    return program
  }

  #compile(source: string): ParseResult {
    try {
      const program = this.#environment.parse(source)
      for (const node of nodesIn(program.ast)) this.#routeToRe2(node)
      const { type, error } = program.check()
      if (error) throw error
      if (type === 'bool' || type === 'dyn') return program
      throw new InvalidExpression(`this gives a value of type ${type}, and must give true or false`)
    } catch (error) {
      if (!(error instanceof ParseError || error instanceof CelTypeError || error instanceof EvaluationError))
        throw error
      throw new InvalidExpression(`this is not valid CEL: ${error.summary}`, error.range?.start)
    }
  }

  #routeToRe2(node: ASTNode): void {
    if (node.op !== 'rcall' || node.args[0] !== 'matches') return
    node.args[0] = LINEAR_MATCHES
    const [pattern] = node.args[2]
    if (pattern?.op !== 'value' || typeof pattern.args !== 'string') return
    try {
      this.#pattern(pattern.args)
    } catch (error) {
      throw new InvalidExpression(`this is not a pattern in RE2's syntax: ${messageOf(error)}`, pattern.start)
    }
  }

  #pattern(source: string): RE2JS {
    const pattern = this.#patterns.get(source) ?? new RE2JS(source)
    this.#patterns.set(source, pattern)
    return pattern
  }
}

function nodesIn(tree: unknown): ASTNode[] {
  if (Array.isArray(tree)) return tree.flatMap(nodesIn)
  const isNode = typeof tree === 'object' && tree !== null && 'op' in tree
  return isNode ? [tree as ASTNode, ...nodesIn((tree as ASTNode).args)] : []
}

/** Lower case, with no port and no final dot. A URL with no host is an error, so that it passes no test of one. */
function hostOf(url: string): string {
  const host = URL.canParse(url) && new URL(url).hostname.toLowerCase().replace(/\.$/, '')
  if (host) return host
  throw new EvaluationError({ code: 'not_a_URL', message: 'not a URL' })
}

/** The library's messages can quote what is live, so the reason is made of its code and the rule's own text. */
function reasonFor(error: unknown, source: string): string {
  if (!(error instanceof EvaluationError)) return 'a function refused its argument'
  const place = error.range && clip(source.slice(error.range.start, error.range.end).replace(/\s+/g, ' '), 100)
  return `${error.code.replace('no_such_overload', 'wrong_type').replaceAll('_', ' ')}${place ? ` at \`${place}\`` : ''}`
}
