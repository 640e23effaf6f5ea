// The end of a job's output as plain lines, of a bounded size. Progress bars redraw their line as in a terminal.
// Colours and all other escape sequences are dropped, and what cannot be shown becomes a sign of itself.

const mostLines = 2000;
const mostCharacters = 128 * 1024;

// A sequence that is longer than these allow is not one, so it cannot swallow the text after it.
const sequence = String.raw`\x1b(?:\[[0-?]{0,64}[ -/]{0,4}[@-~]|[\]P_^][^\x07\x1b\n]{0,2048}(?:\x07|\x1b\\)|[ -/]{0,4}[0-OQ-Z\\\x60-~])`;
const pieces = new RegExp(String.raw`${sequence}|[\n\r\x08\x1b]|[^\n\r\x08\x1b]+`, "g");
const unfinished = /\x1b(?:\[[ -?]{0,68}|[\]P_^][^\x07\x1b\n]{0,2048}\x1b?|[ -/]{0,4})$/;
const linesUp = /^\x1b\[(\d*)A$/;
const hidden = /[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

const signOf = (character) => (character < " " ? String.fromCharCode(0x2400 + character.charCodeAt(0)) : "\ufffd");

export class Transcript {
  #decoder = new TextDecoder();
  #lines = [""];
  #row = 0;
  #returned = false; // so the next text replaces its line
  #held = ""; // the beginning of a sequence
  isCut = false;

  add(bytes) {
    const text = this.#held + this.#decoder.decode(bytes, { stream: true });
    this.#held = text.slice(-2100).match(unfinished)?.[0] ?? "";
    for (const [piece] of text.slice(0, text.length - this.#held.length).matchAll(pieces)) this.#take(piece);
    this.#trim();
  }

  #take(piece) {
    const lines = this.#lines;
    if (piece === "\n") {
      lines[++this.#row] ??= "";
      this.#returned = true;
    } else if (piece === "\r") {
      this.#returned = true;
    } else if (piece === "\b") {
      lines[this.#row] = lines[this.#row].slice(0, -1);
    } else if (piece.length > 1 && piece.startsWith("\x1b")) {
      const up = piece.match(linesUp);
      if (up) this.#row = Math.max(this.#row - (Number(up[1]) || 1), 0);
    } else {
      lines[this.#row] = (this.#returned ? "" : lines[this.#row]) + piece.replace(hidden, signOf);
      this.#returned = false;
    }
  }

  #trim() {
    const lines = this.#lines;
    let room = mostCharacters;
    let first = lines.length;
    while (first > 0 && room > 0 && lines.length - first < mostLines) room -= lines[--first].length;
    if (room < 0) lines[first] = lines[first].slice(-room);
    this.isCut ||= first > 0 || room < 0;
    lines.splice(0, first);
    this.#row = Math.max(this.#row - first, 0);
  }

  get text() {
    return this.#lines.join("\n");
  }
}
