/** The most resources that the benchmark shows to fit a function's memory, as the stack is deployed. */
export const FITS_A_FUNCTION = 50_000

/** A warning and no refusal, since the memory can be raised. */
export function stackSizeWarning(resources: number): string | undefined {
  if (resources <= FITS_A_FUNCTION) return undefined
  const [count, limit] = [resources, FITS_A_FUNCTION].map((number) => number.toLocaleString('en'))
  return `${count} resources are declared, and functions of 1,024 MB are only known to hold ${limit}: raise memorySize in serverless.yml by 1,024 for each ${limit}, or split them between stacks`
}
