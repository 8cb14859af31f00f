import { readdir, readFile } from 'node:fs/promises'
import { join } from 'node:path'
import type { Metafile } from 'esbuild'

/** The licence of each package in a bundle, which most of them ask to have passed on with their code. */
export async function licencesOf(root: string, { inputs }: Metafile): Promise<string> {
  const folders = Object.keys(inputs).flatMap((path) => path.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? [])
  const notices = [...new Set(folders)].sort().map(async (folder) => {
    const read = (file: string): Promise<string> => readFile(join(root, folder, file), 'utf8')
    const { name, version, license }: Record<string, string> = JSON.parse(await read('package.json'))
    const files = (await readdir(join(root, folder))).filter((file) => /^(licen[cs]e|notice)/i.test(file))
    return [`${name} ${version} (${license})`, ...(await Promise.all(files.map(read)))].join('\n\n')
  })
  return (await Promise.all(notices)).join(`\n${'-'.repeat(80)}\n`)
}
