// Filters the scoreboard's rows, and keeps the filter in the page's address.
addEventListener("DOMContentLoaded", () => {
  const form = document.getElementById("claim-filters");
  const fields = [...form.querySelectorAll("[name]")];
  const simplified = (text) => text.toLowerCase().replace(/[–−]/g, "-").replace(/’/g, "'");
  const claims = [...document.querySelectorAll("a[data-verdict]")].map((link) => {
    const row = link.closest("tr");
    const title = row.closest("section").querySelector("h2").textContent;
    return { row, facts: link.dataset, text: simplified(`${title} ${link.id} ${row.textContent}`) };
  });

  function filter() {
    const { text, ...chosen } = Object.fromEntries(new FormData(form));
    const words = simplified(text).split(/\s+/);
    for (const claim of claims) {
      claim.row.hidden = !(
        Object.entries(chosen).every(([name, value]) => !value || claim.facts[name] === value) &&
        words.every((word) => claim.text.includes(word))
      );
    }
    const shown = claims.filter((claim) => !claim.row.hidden).length;
    form.querySelector("output").value = `Showing ${shown} of ${claims.length} rows.`;
  }

  function remember() {
    const address = new URL(location);
    for (const { name, value } of fields) {
      value ? address.searchParams.set(name, value) : address.searchParams.delete(name);
    }
    address.hash = "";
    history.replaceState(null, "", address);
  }

  const given = new URLSearchParams(location.search);
  for (const field of fields) {
    field.value = given.get(field.name) ?? "";
    if (field.selectedIndex === -1) field.value = "";
  }
  form.addEventListener("input", () => (filter(), remember()));
  form.addEventListener("submit", (event) => event.preventDefault());
  form.hidden = false;
  filter();
});
