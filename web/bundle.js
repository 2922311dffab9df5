// Usage: node bundle.js OUTPUT. Writes the page, with its styles and script, as a C initialiser.
import { createHash } from "node:crypto";
import { writeFileSync } from "node:fs";
import { buildSync } from "esbuild";

const { outputFiles } = buildSync({
  entryPoints: ["src/main.tsx"],
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  outdir: "unwritten",
  write: false,
  banner: { js: "/* Contains Preact: MIT licence, copyright Jason Miller. */" },
});
const text = (ending) => outputFiles.find((file) => file.path.endsWith(ending)).text;
const script = text(".js");
const hash = createHash("sha256").update(script).digest("base64");
const policy = [
  "default-src 'none'",
  `script-src 'sha256-${hash}'`,
  "style-src 'unsafe-inline'",
  "connect-src 'self'",
  "img-src data:",
  "base-uri 'none'",
  "form-action 'none'",
];

// It has no closing tags, so that a run's data can be appended.
const page = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy.join("; ")}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>Parlens</title>
<style>${text(".css")}</style>
<script type="module">${script}</script>
<body><div id="app"></div><noscript>This page needs JavaScript.</noscript>
`;
writeFileSync(process.argv[2], Buffer.from(page).join(",") + "\n");
