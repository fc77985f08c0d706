// Stands in for whatwg-url, with its 300 kB of Unicode tables. Only ldapts's `Client` calls it, which we do not use.
export const parseURL = undefined;
