import type { Fields } from './data.ts'

/** The tools whose files a bundle can be read from. Such a bundle is external: it is watched, and never written. */
export const TOOLS = {
  ant: { name: 'ant', record: 'lock', restore: 'ant apply --force', apply: 'ant apply' },
  terraform: { name: 'Terraform', record: 'state', restore: 'terraform apply', apply: 'terraform apply' },
} as const
export type Tool = keyof typeof TOOLS

/** What another tool's files say of a resource, beside its spec. */
export interface External {
  tool: Tool
  /** What the tool calls it: a key of the lock, or an address in the state. */
  label: string
  /** The version that the tool last made. Any other is drift, even with the same content. */
  version?: string
  /** Paths that the tool says nothing of. Each is held to the value first seen. */
  unstated: readonly string[]
  /** When this changes, the tool may have changed unstated values too, so they are seen afresh. */
  basis?: string
  /** Set while its file is not what the tool last applied. The resource's own spec is then still what was applied. */
  unapplied?: { edited?: Fields }
}

/** What the files of an external bundle say of it as a whole. */
export interface ExternalBundle {
  /** The tool is in the middle of a run, so its files and what is live may not agree yet. */
  lockedSince?: string
  /** The workspace that the tool wrote to. */
  workspace?: string
}

/** Whether a bundle's files are in S3, where only a scan reads them. */
export function isRemote({ path }: { path: string }): boolean {
  return path.startsWith('s3://')
}

/** Reads the state files that bundles name by `s3://BUCKET/KEY`. Undefined means that there is no such object. */
export interface RemoteFiles {
  get(url: string, limits: { maxBytes: number; knownEtag?: string }): Promise<RemoteFile | 'unchanged' | undefined>
}

export interface RemoteFile {
  body: Uint8Array
  etag: string
  modifiedAt: Date
}
