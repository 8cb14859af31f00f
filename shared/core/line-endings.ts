/** Text as a file gives it to a declaration: with LF line endings, and no byte order mark. */
export function plainText(text: string): string {
  return text.replace(/^\ufeff/, '').replace(/\r\n?/g, '\n')
}

/** Git's rule for the files whose line endings a checkout may change. */
export function isText(bytes: Uint8Array): boolean {
  return !bytes.includes(0)
}

/** The bytes as a checkout with these line endings has them. A binary file stays as it is. */
export function withLineEndings(bytes: Uint8Array, ending: '\n' | '\r\n'): Uint8Array {
  if (!isText(bytes)) return bytes
  // Latin-1 keeps every byte, whatever the real encoding is.
  return Buffer.from(Buffer.from(bytes).toString('latin1').replace(/\r?\n/g, ending), 'latin1')
}
