"use strict";

function makeSortable(table) {
  const headings = [...table.tHead.rows[0].cells];
  headings.forEach((heading, index) => {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    heading.append(button);
    heading.addEventListener("click", () => {
      const isNumeric = heading.classList.contains("number");
      const was = heading.getAttribute("aria-sort");
      const sign = (was ? was === "ascending" : isNumeric) ? -1 : 1;
      headings.forEach((other) => other.removeAttribute("aria-sort"));
      heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      const rows = [...table.tBodies[0].rows].sort((first, second) => {
        const [a, b] = [first.cells[index], second.cells[index]];
        if (!isNumeric) return sign * a.textContent.localeCompare(b.textContent, "en", { numeric: true });
        const [x, y] = [Number(a.dataset.value), Number(b.dataset.value)];
        return isNaN(x) - isNaN(y) || sign * (x - y); // Empty cells stay last, both ways.
      });
      table.tBodies[0].append(...rows);
    });
  });
}

// Vega-Lite sizes a plot, not its labels and panels: draw once, measure those, and draw to fit.
async function draw(holder) {
  const spec = JSON.parse(holder.nextElementSibling.textContent);
  const room = holder.clientWidth;
  const { view, legend, axis } = spec.config;
  spec.background = "transparent";
  legend.columns = Math.max(2, Math.floor(room / 150));
  axis.labelLimit = Math.min(240, room * 0.42);
  if (spec.columns) spec.columns = Math.max(2, Math.floor(room / 210));
  const embed = async () => {
    holder.drawn?.finalize();
    holder.drawn = await vegaEmbed(holder, spec, { renderer: "svg", actions: false });
  };
  await embed();
  const panels = holder.querySelectorAll(".role-scope.cell > g").length || 1;
  const spare = room - holder.querySelector("svg").getAttribute("width");
  view.continuousWidth = Math.max(90, view.continuousWidth + spare / Math.min(spec.columns ?? 1, panels));
  view.discreteWidth = view.continuousWidth;
  await embed();
}

let drawnWidth = 0;
let drawing = Promise.resolve();
function drawAll() {
  drawing = drawing.then(async () => {
    const width = document.querySelector("main").clientWidth;
    if (width === drawnWidth) return;
    drawnWidth = width;
    for (const holder of document.querySelectorAll(".chart")) {
      await new Promise((resume) => setTimeout(resume)); // The text can be read meanwhile.
      await draw(holder).catch(console.error);
    }
    document.body.dataset.drawn = width;
  });
}

document.querySelectorAll("table").forEach(makeSortable);
drawAll();
addEventListener("resize", drawAll);
addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((d) => (d.open = true)));
