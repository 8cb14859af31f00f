/**
 * The version of everything in the bucket. Readers drop the keys that they do not know, so a new stored key raises it.
 * Format 2 only adds optional keys to format 1, which is therefore read as it is, and raised by its next write.
 */
export const FORMAT = 2

export function isKnownFormat(format: unknown): boolean {
  return format === 1 || format === FORMAT
}
