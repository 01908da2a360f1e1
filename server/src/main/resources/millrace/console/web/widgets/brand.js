import { h } from '../dom.js';

export function brand() {
  const icon = new URL('../icon.svg', import.meta.url);
  return h('span', { class: 'brand' }, h('img', { src: icon, alt: '', width: 26, height: 26 }), 'Millrace');
}
