/** `*` is any run of characters and `?` any one; letter case is ignored. Only the last `*` is ever retried. */
export function matchesWildcard(anyCaseText: string, anyCasePattern: string): boolean {
  const text = anyCaseText.toLowerCase();
  const pattern = anyCasePattern.toLowerCase();
  let inPattern = 0;
  let afterStar = -1;
  let starEnd = 0;
  for (let inText = 0; inText < text.length; ) {
    if (pattern[inPattern] === "*") {
      afterStar = ++inPattern;
      starEnd = inText;
    } else if (pattern[inPattern] === "?" || pattern[inPattern] === text[inText]) {
      inPattern++;
      inText++;
    } else if (afterStar >= 0) {
      inPattern = afterStar;
      inText = ++starEnd;
    } else {
      return false;
    }
  }
  while (pattern[inPattern] === "*") inPattern++;
  return inPattern === pattern.length;
}
