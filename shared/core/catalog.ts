import { byName } from './data.ts'
import type { DestinationType } from './destination.ts'
import type { IssuerType } from './issuer.ts'
import type { Kind } from './kind.ts'
import type { Platform } from './platform.ts'

/** Everything that can be declared, by name. A kind's name starts with its platform's: `claude.agent`. */
export interface Catalog {
  platforms: ReadonlyMap<string, Platform>
  kinds: ReadonlyMap<string, Kind>
  issuers: ReadonlyMap<string, IssuerType>
  destinations: ReadonlyMap<string, DestinationType>
}

export function catalogOf(platforms: Platform[], issuers: IssuerType[], destinations: DestinationType[]): Catalog {
  return {
    platforms: byName(platforms),
    kinds: byName(platforms.flatMap((platform) => platform.kinds)),
    issuers: byName(issuers),
    destinations: byName(destinations),
  }
}
