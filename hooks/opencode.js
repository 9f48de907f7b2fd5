// gitmem's hooks for opencode. `gitmem install opencode` rewrites this file, and `gitmem uninstall opencode` removes it.
import { execFile } from "node:child_process";

const [program, ...words] = ["gitmem", "hook"];

// Gives what a hook says, or nothing if it fails in any way.
const ask = (event, input) =>
  new Promise((resolve) => {
    const hook = execFile(program, [...words, event], { timeout: 10000 }, (_, output) => resolve(output));
    hook.stdin.on("error", () => {}).end(JSON.stringify(input));
  })
    .then((output) => JSON.parse(output).hookSpecificOutput.additionalContext)
    .catch(() => "");

export const Gitmem = async ({ directory: cwd }) => {
  // If the user's files and the project's both have this plug-in, the first one answers.
  if (((globalThis.gitmemPlugins ??= {})[cwd] ??= Gitmem) !== Gitmem) return {};
  const briefings = new Map();
  const brief = (session_id, source) => briefings.set(session_id, ask("start", { session_id, cwd, source }));
  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      if (!briefings.has(sessionID)) brief(sessionID, "resume");
      await briefings.get(sessionID);
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      const text = await ask("prompt", { session_id: sessionID, cwd, prompt: typed.map((part) => part.text).join("\n") });
      if (text) parts.push({ id: `${parts.at(-1).id}m`, messageID: message.id, sessionID, type: "text", text, synthetic: true });
    },
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      const text = await briefings.get(sessionID);
      if (text) system.push(text);
    },
    "experimental.session.compacting": async ({ sessionID }) => void brief(sessionID, "compact"),
    "tool.execute.after": async ({ tool, sessionID, args }, result) => {
      if (["gitmem_recall_memory", "gitmem_save_memory", "gitmem_list_memories"].includes(tool)) {
        const text = await ask("tool", { session_id: sessionID, cwd, tool_name: tool, tool_response: result });
        return void (text && result.content?.push({ type: "text", text }));
      }
      if (typeof result?.output !== "string") return;
      const tool_response = { output: tool === "bash" ? result.output : "", exit: result.metadata?.exit };
      const text = await ask("tool", { session_id: sessionID, cwd, tool_name: tool, tool_input: args, tool_response });
      if (text) result.output += `\n\n${text}`;
    },
  };
};
