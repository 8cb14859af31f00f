const THEME = `
:root {
  color-scheme: light dark;
  --page: light-dark(#f5f6f7, #0e1215);
  --surface: light-dark(#fff, #161b20);
  --sunken: light-dark(#f1f3f5, #1e252b);
  --line: light-dark(#e1e5e9, #29323a);
  --edge: light-dark(#c9d0d6, #3c4853);
  --ink: light-dark(#172027, #e6ebef);
  --muted: light-dark(#5a6670, #98a5b0);
  --accent: light-dark(#0f766e, #4fd1c0);
  --on-accent: light-dark(#fff, #06231f);
  --mono: ui-monospace, 'SF Mono', Menlo, Consolas, 'Liberation Mono', monospace;
}
.good { --tone: light-dark(#1fa35b, #5fd08f); --text: light-dark(#116b39, #5fd08f) }
.info { --tone: light-dark(#7590a8, #9db4c9); --text: light-dark(#475d71, #9db4c9) }
.low { --tone: light-dark(#e6ad00, #e8c252); --text: light-dark(#805c00, #e8c252) }
.high, .late { --tone: light-dark(#f06a1d, #fb9a57); --text: light-dark(#ad4108, #fb9a57) }
.critical, .expiry { --tone: light-dark(#dc2648, #ff7d92); --text: light-dark(#b51a39, #ff7d92) }
.opened, .live { --tone: light-dark(#f0923f, #f0a060); --text: light-dark(#ad4108, #f0a060) }
.resolved, .declared, .timeline, .age, .rotation { --tone: light-dark(#179488, #3db8a9); --text: var(--accent) }
`

const ELEMENTS = `
* { box-sizing: border-box; margin: 0; min-width: 0 }
body {
  background: var(--page); color: var(--ink); overflow-wrap: anywhere;
  font: 0.875rem/1.5 -apple-system, 'Segoe UI', Roboto, Inter, 'Helvetica Neue', Arial, sans-serif;
}
h1 { font-size: 1.625rem; line-height: 1.25; letter-spacing: -0.02em }
h2 { font-size: 0.9375rem; font-weight: 600 }
strong { font-weight: 600 }
ul, ol { list-style: none; padding: 0 }
a { color: var(--accent); text-decoration: none }
a:hover, .notice a, .empty a { text-decoration: underline }
:focus-visible { outline: 2px solid var(--accent); outline-offset: 2px }
code, .id { font: 0.8125rem/1.5 var(--mono) }
code { background: var(--sunken); color: var(--ink); border-radius: 4px; padding: 0 5px; display: inline-block; font-size: 0.75rem; line-height: 1.6 }
time span { display: inline-block }
summary { cursor: pointer }
svg { display: block; width: 100%; overflow: visible }
button, .button, input, select {
  font: inherit; color: inherit; background: var(--surface); min-height: 36px; max-width: 100%;
  border: 1px solid var(--edge); border-radius: 8px; padding: 6px 12px;
}
select { padding-inline: 8px }
::placeholder { color: var(--muted) }
button, .button { display: inline-flex; align-items: center; justify-content: center; font-weight: 600; white-space: nowrap; cursor: pointer }
button:hover, .button:hover { background: var(--sunken); text-decoration: none }
button.primary, .button.primary { background: var(--accent); border-color: var(--accent); color: var(--on-accent) }
button.primary:hover, .button.primary:hover { background: var(--accent); filter: brightness(1.1) }
.small { min-height: 30px; padding: 3px 10px; font-size: 0.8125rem; font-weight: 500 }
[popover] {
  margin: auto; width: min(28rem, 100% - 32px); padding: 24px; color: inherit; background: var(--surface);
  border: 1px solid var(--line); border-radius: 14px; box-shadow: 0 20px 60px #0005;
}
[popover]::backdrop { background: #0a0e1199 }
[popover] p { margin: 8px 0 20px }
[popover] .actions { justify-content: end }
[popover] p.actions { justify-content: start }
`

const FRAME = `
.skip { position: absolute; top: -48px; left: 8px; padding: 8px 12px; border-radius: 8px; background: var(--surface) }
.skip:focus { top: 8px }
.bar {
  display: flex; flex-wrap: wrap; align-items: center; gap: 0 32px; padding: 0 max(24px, 50% - 600px);
  background: var(--surface); border-bottom: 1px solid var(--line);
}
.brand { display: flex; align-items: center; gap: 10px; color: inherit; font-size: 1rem; font-weight: 700; letter-spacing: -0.01em }
.bar nav { display: flex; gap: 24px }
.bar nav a { padding: 17px 0 15px; margin-bottom: -1px; color: var(--muted); font-weight: 500; border-bottom: 2px solid transparent; white-space: nowrap }
.bar a:hover { color: var(--ink); text-decoration: none }
.bar nav [aria-current] { color: var(--ink); border-color: var(--accent) }
.bar form { display: flex; flex-wrap: wrap; align-items: center; gap: 12px; margin-left: auto }
main, .stack, .body, .diffs { display: grid; grid-template-columns: minmax(0, 1fr); align-content: start; gap: 16px }
main { max-width: 1248px; margin: auto; padding: 28px 24px 56px }
.who { display: grid; max-width: 16rem; text-align: end; overflow-wrap: anywhere }
.who > :not(:only-child) { font-size: .8125rem; line-height: 1.3 }
.alone .button { white-space: normal; overflow-wrap: anywhere }
.alone { max-width: 27rem; padding-top: 16vh; gap: 24px }
.alone .brand { justify-self: center; font-size: 1.125rem }
.alone .card, .alone label { display: grid; gap: 16px }
.alone .card { padding: 28px }
.alone label { gap: 6px; font-weight: 600 }
.alone h1 { font-size: 1.25rem }
.heading { display: flex; flex-wrap: wrap; align-items: center; justify-content: space-between; gap: 12px; margin-bottom: 4px }
.heading h1 { margin-bottom: 2px }
.actions { display: flex; flex-wrap: wrap; align-items: center; gap: 8px }
.actions:empty, .pager:empty { display: none }
.columns { display: grid; grid-template-columns: minmax(0, 1fr) 389px; gap: 16px; align-items: start }
.card { background: var(--surface); border: 1px solid var(--line); border-radius: 12px; box-shadow: 0 1px 2px #0000000a }
.card > header { display: flex; flex-wrap: wrap; align-items: center; justify-content: space-between; gap: 12px; padding: 13px 20px; border-bottom: 1px solid var(--line) }
.body { padding: 16px 20px }
.filters { display: flex; flex-wrap: wrap; gap: 8px }
.filters input { flex: 1 1 16rem }
.pager { display: flex; flex-wrap: wrap; align-items: center; justify-content: end; gap: 8px }
.pager span { margin-right: auto }
`

const PARTS = `
.muted, .message, dt, .events time { color: var(--muted) }
.empty { padding: 40px 20px; text-align: center; color: var(--muted) }
.badge, .notice { background: color-mix(in srgb, var(--tone) 14%, var(--surface)) }
.notice { padding: 10px 16px; border: 1px solid color-mix(in srgb, var(--tone) 35%, transparent); border-radius: 10px }
.badge {
  display: inline-flex; align-items: center; gap: 6px; padding: 2px 9px; border-radius: 99px; vertical-align: middle;
  color: var(--text); font-size: 0.75rem; line-height: 1.5; font-weight: 600; letter-spacing: 0; white-space: nowrap;
}
.badge::before, .tile span::before { content: ''; flex: none; width: 6px; height: 6px; border-radius: 50%; background: var(--tone) }
h1 .badge { margin: -2px 0 0 4px }
h2 .badge { margin: -2px 4px 0 0 }
.address { color: inherit; font-weight: 600; unicode-bidi: isolate }
.address span { color: var(--muted); font-weight: 400 }
.legend { display: flex; flex-wrap: wrap; gap: 16px; color: var(--muted); font-size: 0.8125rem }
.legend span { display: flex; align-items: center; gap: 6px }
.legend span::before { content: ''; width: 10px; height: 10px; border-radius: 3px; background: var(--tone) }
.legend .rotation::before { background: none; border: 2px solid var(--tone); border-radius: 50%; box-sizing: border-box }
.legend .expiry::before { width: 3px; height: 13px }
.rows > li { display: grid; gap: 4px 16px; padding: 13px 20px }
.rows > li + li, tbody tr { border-top: 1px solid var(--line) }
.findings > li { grid-template-columns: 4.75rem minmax(0, 1fr) auto; place-items: start }
.findings .message { margin-top: 2px }
.aside { display: grid; justify-items: end; font-size: 0.8125rem; min-width: 6rem }
.events { padding: 10px 20px }
.line-of { display: flex; flex-wrap: wrap; justify-content: space-between; align-items: baseline; gap: 0 12px }
.reasons, .consumers, .why { display: grid; gap: 6px }
.when { display: block; color: var(--muted) }
td .reasons, .targets .reasons, .refusal, .secrets .why { font-size: 0.8125rem }
td .reasons, .targets .reasons { margin-top: 4px }
.refusal { flex-basis: 100%; max-width: 34rem }
.body + .findings > li:first-child { border-top: 1px solid var(--line) }
.heals > li { gap: 8px }
.heals .badge { margin: -2px 4px 0 0 }
.heals > li + li .legend { display: none }
.events li { position: relative; padding: 7px 0 7px 22px }
.events > li > details > summary { color: var(--accent); width: fit-content }
.events .diffs { margin: 8px 0 }
.events li::before { content: ''; position: absolute; left: 0; top: calc(3px + 0.7em); width: 9px; height: 9px; border-radius: 50%; background: var(--tone) }
.events li:not(:last-child)::after { content: ''; position: absolute; left: 4px; top: calc(16px + 0.7em); bottom: -9px; width: 1px; background: var(--line) }
.events .address { display: table; font-weight: 400 }
.events time { font-size: 0.8125rem }
table { width: 100%; border-collapse: collapse }
th, .labels { color: var(--muted); font-size: 0.75rem; font-weight: 600; text-align: left }
th, td { padding: 10px 10px 10px 20px }
td:nth-child(4), td:nth-child(5), th { overflow-wrap: normal }
td:nth-child(3) { color: var(--muted); white-space: nowrap }
td { vertical-align: baseline }
td:first-child { width: 27% }
td.id { color: var(--muted); font-size: 0.75rem; width: 22% }
dl.body { grid-template-columns: auto minmax(0, 1fr); gap: 8px 20px }
.related { display: grid; gap: 4px }
.body.related { padding: 14px 20px; gap: 6px }
`

const OVERVIEW = `
.tiles, .targets { display: grid; gap: 16px }
.tiles { grid-template-columns: repeat(4, 1fr) }
.tile { display: grid; padding: 14px 20px 12px; color: var(--muted) }
.tile:hover { border-color: var(--tone); text-decoration: none }
.tile span { display: flex; align-items: center; gap: 8px; font-weight: 500 }
.tile span::before { width: 8px; height: 8px }
.tile strong { font-size: 1.875rem; line-height: 1.3; letter-spacing: -0.02em }
.tile.some strong { color: var(--text) }
.targets { grid-template-columns: repeat(auto-fit, minmax(min(19rem, 100%), 1fr)) }
.targets .card { display: flex; flex-direction: column; gap: 4px; padding: 16px 20px }
.targets .card > header { padding: 0; border: 0 }
.targets h2 a { color: inherit; font-size: 1rem; margin-right: 4px }
.targets h2 span { font-size: 0.8125rem; font-weight: 400 }
.targets .card > .actions { padding-top: 6px }
.chart { padding: 18px 24px 14px 52px }
.chart line { stroke: var(--line); shape-rendering: crispEdges }
.chart text { fill: var(--muted); font-size: 0.75rem }
.chart rect { fill: var(--tone, transparent) }
.chart .day:hover .hover { fill: var(--sunken) }
.chart .legend { justify-content: center; margin-top: 8px }
`

const DIFF = `
.diffs { gap: 10px }
.diff { border: 1px solid var(--line); border-radius: 8px; overflow: hidden; font: 0.8125rem/1.65 var(--mono) }
.diff h3 { display: flex; flex-wrap: wrap; justify-content: space-between; gap: 0 12px; padding: 6px 12px; font-size: inherit; background: var(--sunken) }
.diff h3 span { color: var(--muted); font-weight: 400 }
.line { position: relative; display: block; min-height: 1.65em; padding: 0 12px 0 38px; white-space: pre-wrap; text-decoration: none; tab-size: 4 }
del.line, ins.line { background: color-mix(in srgb, var(--tone) 13%, transparent) }
.line::before { content: ''; position: absolute; left: 0; top: 0; bottom: 0; width: 26px; text-align: center; color: var(--text); border-right: 1px solid var(--line) }
del.line::before { content: '−' }
ins.line::before { content: '+' }
.line mark { color: inherit; border-radius: 2px; background: color-mix(in srgb, var(--tone) 34%, transparent) }
.rest > summary { padding: 6px 12px; cursor: pointer; font-weight: 600 }
.rest > .diff { margin-top: 10px }
.line.skipped { color: var(--muted); font-style: italic }
.line.skipped::before { content: '⋯'; color: inherit }
`

const SECRETS = `
.secrets > li { grid-template-columns: minmax(0, 4fr) minmax(0, 5fr) minmax(0, 3fr) 4.5rem; gap: 10px 32px; align-items: center }
.secrets > .labels { padding-block: 10px }
.secrets .address + p { margin-top: 4px; font-size: 0.8125rem }
.secrets form > button { width: 100% }
.secrets .address + p .badge { margin: -1px 4px 0 0 }
.secrets .why, .secrets .refusal { grid-column: 1 / -1; max-width: none }
.secrets .why { padding: 10px 14px; border-radius: 8px; background: var(--page) }
.axis { display: grid; grid-template-columns: 1fr auto 1fr; color: var(--muted); font-size: 0.75rem }
.axis :last-child { text-align: right }
.timeline line { stroke: var(--tone); stroke-width: 8; stroke-linecap: round }
.timeline .track { stroke: var(--sunken) }
.timeline .ahead { stroke: color-mix(in srgb, var(--tone) 28%, var(--surface)) }
.timeline .now { stroke: var(--muted); stroke-width: 1 }
.timeline .expiry { stroke-width: 3 }
.timeline circle { fill: var(--surface); stroke: var(--tone); stroke-width: 2.5 }
.moments { margin-top: 2px; color: var(--muted); font-size: 0.8125rem; text-align: center }
.moments > span + span::before { content: ' · '; color: var(--muted) }
.late { color: var(--text); font-weight: 600 }
`

const NARROW = `
@media (max-width: 60em) {
  .columns { grid-template-columns: minmax(0, 1fr) }
  .secrets > li { grid-template-columns: minmax(0, 1fr) auto }
  .secrets > li > :nth-child(-n + 2) { grid-column: 1 / -1 }
  .labels > span { display: none }
}
@media (max-width: 50em) {
  .bar { padding: 10px 16px 0; gap: 0 8px }
  .bar nav { order: 1; width: 100%; flex-wrap: wrap; gap: 0 8px; justify-content: space-between }
  .bar nav a { padding: 12px 0 10px; flex: none }
  main { padding: 20px 16px 40px; gap: 12px }
  h1 { font-size: 1.375rem }
  input, select { font-size: 1rem }
  button, .button, .small { min-height: 38px }
  code { display: inline; padding: 1px 3px; box-decoration-break: clone }
  .filters input { flex-basis: 60% }
  .filters select, .filters select + button { flex: 1 1 40% }
  .tiles, .targets, .columns, .stack { gap: 12px }
  .tiles { grid-template-columns: repeat(auto-fit, minmax(min(4.2rem, 100%), 1fr)); gap: 8px }
  button, .button, .badge, td:nth-child(3) { white-space: normal }
  td:nth-child(4), td:nth-child(5) { overflow-wrap: anywhere }
  .tile { padding: 10px 0 8px 10px; font-size: 0.8125rem }
  .tile span { gap: 5px; white-space: nowrap }
  .tile strong { font-size: 1.25rem }
  .chart { padding-left: 40px }
  .findings > li { grid-template-columns: auto minmax(0, 1fr); gap: 6px 10px; align-items: center }
  .findings > li > :nth-child(2) { grid-area: 2 / 1 / 3 / 3 }
  .aside { display: flex; flex-wrap: wrap; min-width: 0; justify-content: space-between; gap: 8px; width: 100% }
  thead { display: none }
  tbody tr { display: flex; flex-wrap: wrap; align-items: center; gap: 4px 12px; padding: 12px 20px }
  tbody tr:first-child { border: 0 }
  td { padding: 0 }
  td:first-child, td.id { width: 100% }
}
@media (max-width: 18em) {
  .findings > li, .secrets > li, dl.body { grid-template-columns: minmax(0, 1fr) }
  .findings > li > :nth-child(2) { grid-area: auto }
  .filters select, .filters input { flex-basis: 100% }
  .chart { padding-left: 2rem }
  .chart .day text { display: none }
}
`

export const STYLES = [THEME, ELEMENTS, FRAME, PARTS, OVERVIEW, DIFF, SECRETS, NARROW].join('')
