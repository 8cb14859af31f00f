export type Metric = 'Jobs' | 'Failures' | 'ScansFinished' | 'Requests'
export type Count = (metric: Metric) => void

/** Counts in CloudWatch's embedded metric format: a log line that becomes a metric, at no API call. */
export function embeddedMetrics(stack: string, name: string, output: { write(line: string): void }): Count {
  return (metric) => {
    const definition = {
      Namespace: 'Driftwarden',
      Dimensions: [['Stack'], ['Stack', 'Function']],
      Metrics: [{ Name: metric, Unit: 'Count' }],
    }
    const _aws = { Timestamp: Date.now(), CloudWatchMetrics: [definition] }
    output.write(`${JSON.stringify({ _aws, Stack: stack, Function: name, [metric]: 1 })}\n`)
  }
}
