import js from '@eslint/js';

export default [
  js.configs.recommended,
  // tsc knows which names are defined.
  { rules: { 'no-undef': 'off', eqeqeq: 'error', 'prefer-const': 'error' } },
  {
    // The page's scripts are joined into one.
    files: ['page/*.js'],
    languageOptions: { sourceType: 'script' },
    rules: {
      'no-restricted-properties': [
        'error',
        ...['innerHTML', 'outerHTML', 'insertAdjacentHTML'].map(property => ({
          property,
          message: 'Names from the input stay text.',
        })),
      ],
    },
  },
];
