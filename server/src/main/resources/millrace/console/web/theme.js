// Light or dark: the system's choice, unless the user has made one.

import { h } from './dom.js';

const KEY = 'millrace.theme';
const THEMES = { auto: 'System theme', light: 'Light theme', dark: 'Dark theme' };

document.documentElement.dataset.theme = localStorage.getItem(KEY) ?? 'auto';

export function themePicker() {
  const { dataset } = document.documentElement;
  function choose(event) {
    dataset.theme = event.target.value;
    localStorage.setItem(KEY, dataset.theme);
  }
  return h('select', { id: 'theme', 'aria-label': 'Theme', onchange: choose },
    Object.entries(THEMES).map(([value, name]) => h('option', { value, selected: value === dataset.theme }, name)));
}
