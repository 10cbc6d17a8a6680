// The Claude Code mod that submits remote prompts, and reports that the user is typing. See docs/remote.md.

// `hookwake install` replaces null with the hook's path and arguments.
const INSTALLED_COMMAND = null
const WAIT_TIMEOUT_MS = 600000
const MAX_RETRY_DELAY_MS = 60000
const INPUT_INTERVAL_MS = 1000

let listening = false
let reportingInput = false

function runHook($, command, options) {
  const hook = INSTALLED_COMMAND ?? ['/bin/sh', '-c', 'PATH="$0/bin:$PATH"; exec hookwake-hook "$@"', $.plugin.root]
  return $.process.run([...hook, '--mod', command], options)
}

// The process outlives /clear and /resume, so its session can differ from the one that the prompt was written for.
async function submitPrompt($, prompt, session) {
  let failure = 'the terminal has moved to another session'
  if (prompt.session === session) {
    failure = await $.prompt.submit({ text: prompt.text, asUser: true }).then((result) => result?.drop, String)
  }
  await runHook($, 'receipt', { stdin: JSON.stringify({ id: prompt.id, failure }) })
}

async function listenForPrompts($, retryDelay) {
  listening = true
  try {
    for (;;) {
      const result = await runHook($, 'wait', { timeoutMs: WAIT_TIMEOUT_MS })
      if (result.exitCode !== 0) throw new Error(result.stderr)
      if (!result.stdout) break
      retryDelay = 1000
      const prompt = JSON.parse(result.stdout)
      // Not awaited: submit resolves only when the prompt's turn starts.
      if (prompt.id) submitPrompt($, prompt, await $.session.id()).catch(() => {})
    }
  } catch {
    $.clock.after(retryDelay, () => listenForPrompts($, Math.min(2 * retryDelay, MAX_RETRY_DELAY_MS)))
  }
  listening = false
}

export function register(on) {
  on('session.start', ($, e, next) => {
    if (e.isInteractive) $.clock.after(0, () => listenForPrompts($, 1000))
    return next(e)
  })
  on('prompt.edit', ($, e, next) => {
    if (listening && !reportingInput) {
      reportingInput = true
      runHook($, 'input', {}).catch(() => {})
      $.clock.after(INPUT_INTERVAL_MS, () => { reportingInput = false })
    }
    return next(e)
  })
}
