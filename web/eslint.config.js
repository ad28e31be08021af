import js from "@eslint/js";

export default [
  { ignores: ["site/pkg"] },
  js.configs.recommended,
  // The type checker knows the globals of each file.
  { rules: { "no-undef": "off", eqeqeq: ["error", "smart"], "prefer-const": "error" } },
];
