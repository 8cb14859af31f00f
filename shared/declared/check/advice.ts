// What to advise about a file that is in a bundle's folder, and is not one of its declarations.

export const OR_EXCLUDE = "or add it to the bundle's `exclude:` list in driftwarden.yaml"

export const WATCH_ANT = `to watch ant's files, give their bundle \`format: ant\`; otherwise move it out, ${OR_EXCLUDE}`
