// For the page's script, and ours here. Run from the repository's root, with --config.

import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  { languageOptions: { globals: globals.browser } },
  { files: ["interop/*.js"], languageOptions: { globals: globals.node } },
];
