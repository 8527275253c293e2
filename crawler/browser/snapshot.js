// The page as it is shown: its words, those of them that are its own, and its HTML if of at most `limit` characters.
(limit, enoughWords) => {
  // Each character of a script that is written without spaces counts as a word.
  const WORD = /[\u0e00-\u0e7f\u3040-\u9fff]|\p{L}[\p{L}\p{M}]*/gu;
  const inert = document.implementation.createHTMLDocument(""); // Copies made here load nothing and run nothing.
  const hidden = [];
  const AROUND = ":not(html, body):is(nav, footer, dialog, [role$=dialog], " +
    "[id*=cookie i], [class*=cookie i], [id*=consent i], [class*=consent i]):not(:has(main, h1))";
  let words = 0;
  let own = 0;

  // A web component shows its shadow root, and its own children only where a slot takes them.
  function shownChildren(element) {
    const slotted = element.assignedNodes?.();
    return slotted?.length ? slotted : (element.shadowRoot ?? element).childNodes;
  }

  function copy(node, isShown, isOwn) {
    const count = node.nodeType === node.TEXT_NODE && isShown ? (node.data.match(WORD)?.length ?? 0) : 0;
    words += count;
    if (isOwn) own += count;
    const copied = inert.importNode(node);
    if (node.nodeType !== node.ELEMENT_NODE) return copied;
    if (node.matches("noscript, style, script:not([type*=json])")) return "";
    const hides = isShown && getComputedStyle(node).display === "none";
    if (hides && !node.matches("head, script")) hidden.push(copied);
    isOwn &&= own < enoughWords && !node.matches(AROUND);
    for (const child of shownChildren(node)) copied.append(copy(child, isShown && !hides, isOwn));
    return copied;
  }

  const root = document.documentElement ? copy(document.documentElement, true, true) : inert.documentElement;
  // A page that shows next to nothing may be hiding all until its images come, and we load none.
  if (words >= enoughWords) for (const element of hidden) element.setAttribute("hidden", "");
  if (own < enoughWords) scrollBy(0, innerHeight); // Sections may be built only as they come into view.
  const html = limit ? root.outerHTML : "";
  return { words, own, html: html.length > limit ? null : html };
}
