/** What both Driftwarden and the baseline are held to. */
export const LATENCY_MS = 50
export const CONNECTIONS = 10

/** Requests a minute. It lifts the default pace of reads, which the baseline does not have. */
export const UNPACED = 1_000_000_000

/** The least time that so many requests can take. */
export function networkFloor(requests: number): number {
  return (requests * LATENCY_MS) / CONNECTIONS
}

/** What Claude allows an organization each minute. */
export const QUOTAS = { reads: 1200, creates: 300 }
