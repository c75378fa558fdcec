// Sphinx's search finds pages. This finds the passage: for a result's snippet, and on its page.
(() => {
  const PASSAGES = "p, li, td, h1, h2, h3, h4, summary, pre";
  const simplified = (text) => text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, " ");

  // What a word shares with its stem, so that "queries" also marks "query".
  function roots(query) {
    const words = simplified(query).split(" ").filter((own) => own && !stopwords.includes(own));
    return words.map((word) => {
      let root = new Stemmer().stemWord(word).replace(/i$/, "");
      while (!word.startsWith(root)) root = root.slice(0, -1);
      return root.length > 2 ? root : word;
    });
  }

  // The first with the most of the words. The whole phrase, and then prose, break ties.
  function bestPassage(page, query) {
    const wanted = roots(query);
    let [best, most] = [null, 0];
    for (const own of page.querySelectorAll(`article :is(${PASSAGES})`)) {
      if (own.querySelector(PASSAGES)) continue;
      const text = ` ${simplified(own.textContent)}`;
      const found = wanted.filter((root) => text.includes(` ${root}`)).length;
      const phrase = text.includes(simplified(query).trim());
      const score = found && 4 * found + 2 * phrase + (own.tagName !== "PRE");
      if (score > most) [best, most] = [own, score];
    }
    return best;
  }

  function improveResults(query) {
    Search.makeSearchSummary = (html) => {
      const passage = bestPassage(new DOMParser().parseFromString(html, "text/html"), query);
      const text = (passage?.textContent ?? "").replace(/#$/, "").replace(/\s+/g, " ");
      const first = Math.max(...roots(query).map((root) => text.toLowerCase().indexOf(root)));
      const start = first > 160 ? text.indexOf(" ", first - 120) : 0;
      const snippet = Object.assign(document.createElement("p"), { className: "context" });
      snippet.textContent =
        (start ? "…" : "") + text.slice(start, start + 240) + (text[start + 240] ? "…" : "");
      return snippet;
    };
    new MutationObserver(() => {
      for (const link of document.querySelectorAll("ul.search a")) {
        link.search = new URLSearchParams({ highlight: query });
      }
    }).observe(document.getElementById("search-results"), { childList: true, subtree: true });
  }

  async function showPassage(query) {
    const passage = location.hash ? null : bestPassage(document, query);
    await window.MathJax?.startup?.promise; // which moves the text, and must not meet our marks
    for (const root of roots(query)) {
      _highlightText(document.querySelector("article"), root, "highlighted");
    }
    for (let own = passage; own; own = own.parentElement) {
      if (own.tagName === "DETAILS") own.open = true;
    }
    passage?.scrollIntoView({ block: "center", behavior: "instant" });
  }

  const given = new URLSearchParams(location.search);
  if (given.get("q")) {
    addEventListener("DOMContentLoaded", () => improveResults(given.get("q")));
  } else if (given.get("highlight")) {
    addEventListener("load", () => showPassage(given.get("highlight")));
  }
})();
