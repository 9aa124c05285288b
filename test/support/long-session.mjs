/** A Claude Code transcript of so many messages, half of them questions, for importing. */
export function longSession(messages, cwd) {
  return Array.from({ length: messages }, (_, at) => {
    const number = Math.floor(at / 2) + 1;
    const text = `The **answer** is in \`marker${number}x\`:\n\n\`\`\`js\nconst answer = ${number};\n\`\`\``;
    const message =
      at % 2
        ? { id: `msg_${at}`, role: "assistant", model: "big", content: [{ type: "text", text }] }
        : { role: "user", content: `Question ${number}` };
    const timestamp = new Date(Date.UTC(2026, 0, 1, 0, 0, at)).toISOString();
    return JSON.stringify({
      type: message.role,
      uuid: `u${at}`,
      parentUuid: at ? `u${at - 1}` : null,
      sessionId: "long",
      cwd,
      timestamp,
      message,
    });
  }).join("\n");
}
