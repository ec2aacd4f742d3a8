// page_test.cpp appends this to a comparison page. It uses the page as a reader would, and writes down what it sees.
addEventListener("load", () => {
  const all = selector => [...document.querySelectorAll(selector)];
  const names = () => all("#tensors tbody td:first-child").map(cell => cell.textContent);
  const sortedBy = heading => {
    all("#tensors button").find(button => button.textContent === heading).click();
    return names();
  };
  const lightness = cell => getComputedStyle(cell).backgroundColor.match(/\d+/g).reduce((sum, part) => sum + +part, 0);
  const seen = {
    injected: all("img, .injected").length + all("script").length - 2 + (window.injected ?? 0),
    links: all("[src], [href]").length,
    keys: all("#keys td").map(cell => cell.textContent),
    darkest_first: all(".hot").sort((a, b) => lightness(a) - lightness(b)).map(cell => cell.title),
    roles: all(".heat thead th").map(cell => cell.textContent),
    worst_first: sortedBy("error"),
    best_first: sortedBy("error"),
    by_name: sortedBy("tensor"),
  };
  // The browser prints the document as HTML, so nothing that it would escape is left in the text.
  document.body.textContent = JSON.stringify({seen}).replace(/[<>&]/g, c => "\\u00" + c.charCodeAt(0).toString(16));
});
