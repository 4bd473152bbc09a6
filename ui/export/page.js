"use strict";

const profile = JSON.parse(document.getElementById("profile").textContent);
const KINDS = ["own", "library", "host", "waiting"];
const BOX_HEIGHT = 20;
const THINNEST_SHARE = 0.001;
const MOST_FUNCTIONS = 300;

const pick = selector => document.querySelector(selector);
let listing, zoomed;

function add(parent, tag, text = "", className = "") {
    const element = parent.appendChild(document.createElement(tag));
    element.textContent = text;
    element.className = className;
    return element;
}

function addRow(table, numbers, texts) {
    const row = add(pick(`${table} tbody`), "tr");
    numbers.forEach(number => add(row, "td", number));
    texts.forEach(text => add(row, "td", text, "text"));
    return row;
}

function hideEmptyColumns(selector) {
    const rows = [...pick(selector).rows];
    [...rows[0].cells].forEach((heading, column) => {
        const isEmpty = rows.slice(1).every(row => !row.cells[column].textContent);
        rows.forEach(row => row.cells[column].toggleAttribute("hidden", isEmpty && heading.matches(".optional")));
    });
}

function duration(ns) {
    const [size, unit] = [[1e9, "s"], [1e6, "ms"], [1e3, "\u00b5s"], [1, "ns"]].find(([size]) => ns >= size) || [];
    return size ? `${(ns / size).toFixed(ns >= 100 * size ? 0 : ns >= 10 * size ? 1 : 2)} ${unit}` : "";
}

const share = (ns, whole) => ns ? `${(100 * ns / whole).toFixed(1)}%` : "";

function showFaults() {
    for (const line of profile.faults) {
        if (line.title) {
            const cell = add(addRow("#faults", [], []), "td", "", "text story");
            cell.colSpan = 4;
            add(cell, "strong", `${line.title}. `);
            add(cell, "span", line.story);
        }
        if (line.label)
            addRow("#faults", [], [line.what, line.place, line.label, line.text]);
    }
    pick("#faults-section").hidden = !profile.faults.length;
}

function showRanks() {
    for (const rank of profile.ranks) {
        const row = addRow("#ranks", [rank.name, ...rank.times.map(duration), rank.calls], [rank.machine, rank.state]);
        row.firstChild.className = "text";
    }
    hideEmptyColumns("#ranks");
    pick("#ranks-section").hidden = !profile.ranks.length;
}

function showEntries() {
    for (const entry of profile.entries) {
        const times = [entry.total, entry.self, ...entry.kernel, entry.p50, entry.p99, entry.max, entry.workers,
            ...entry.spread].map(duration);
        const row = addRow("#entries", [entry.name, entry.calls, entry.errors || "", ...times], []);
        row.firstChild.className = "text";
        const bar = add(add(row, "td"), "div", "", "split");
        const sum = entry.split.reduce((a, b) => a + b);
        entry.split.forEach((ns, kind) => add(bar, "span", "", KINDS[kind]).style.width = `${100 * ns / (sum || 1)}%`);
    }
    hideEmptyColumns("#entries");
}

function showSource([number, chosenLine]) {
    const file = profile.files[number];
    pick("#files").value = number;
    pick("#source-warning").textContent = file.warning;
    pick("#source tbody").textContent = "";
    const hottest = file.lines.reduce((best, line) => line[1] > best[1] ? line : best, [0, 0]);
    let chosen = null, last = 0;
    for (const [line, total, self, text, kernel] of file.lines) {
        const row = addRow("#source", [share(total, file.whole), duration(self), ...kernel.map(duration), line], [text]);
        row.style.background = `rgba(255, 70, 40, ${0.45 * Math.sqrt(total / file.whole)})`;
        row.classList.toggle("after-gap", line > last + 1);
        chosen = line === (chosenLine || hottest[0]) ? row : chosen;
        last = line;
    }
    hideEmptyColumns("#source");
    if (chosen) {
        const pane = pick("#source").parentNode;
        chosen.classList.add("chosen");
        pane.scrollTop = chosen.offsetTop - pane.clientHeight / 2;
    }
}

function goToSource(link) {
    showSource(link);
    pick("#source-section").scrollIntoView({block: "nearest"});
}

const isSought = row => row.name.toLowerCase().includes(pick("#search").value.toLowerCase());

function showFunctions() {
    pick("#functions tbody").textContent = "";
    const rows = listing.functions.filter(isSought).sort((a, b) => a.outdated - b.outdated || b.cost - a.cost);
    for (const shown of rows.slice(0, MOST_FUNCTIONS)) {
        const times = [shown.self, ...shown.kernel, shown.total, ...shown.spread].map(duration);
        const row = addRow("#functions", [share(shown.cost, listing.whole), ...times], [shown.label, shown.module, shown.place]);
        row.title = shown.name;
        row.classList.toggle("linked", Boolean(shown.link));
        row.onclick = () => shown.link && goToSource(shown.link);
    }
    if (rows.length > MOST_FUNCTIONS)
        addRow("#functions", Array(8).fill(""), [`and ${rows.length - MOST_FUNCTIONS} more; search to find them`, "", ""]);
    hideEmptyColumns("#functions");
}

function showScript() {
    const {whole, summary, lines, functions} = listing.script;
    pick("#script-section").hidden = !functions.length;
    pick("#script-summary").textContent = summary;
    pick("#script-lines tbody").textContent = pick("#script-functions tbody").textContent = "";
    for (const line of [...lines].sort((a, b) => b.self - a.self).slice(0, MOST_FUNCTIONS)) {
        const times = [...line.times, ...line.spread].map(duration);
        const row = addRow("#script-lines", [share(line.self, whole), ...times], [line.place, line.name, line.text]);
        const file = profile.files.findIndex(file => file.path === line.path);
        row.classList.toggle("linked", file >= 0);
        row.onclick = () => file >= 0 && goToSource([file, line.line]);
    }
    for (const shown of functions.slice(0, MOST_FUNCTIONS))
        addRow("#script-functions", [shown.self, ...shown.times].map(duration), [shown.name, shown.place]);
    hideEmptyColumns("#script-lines");
    hideEmptyColumns("#script-functions");
}

function growTree() {
    const functions = new Map((listing.jobFunctions || listing.functions).map(row => [row.id, row]));
    const root = {row: {label: "all", name: "all", module: ""}, kind: "root", ns: listing.job, callees: []};
    const boxes = [];
    for (const [caller, id, kind, ns, entry] of listing.boxes) {
        const known = functions.get(id) || {label: "", name: "", module: ""};
        const named = text => !entry || text.startsWith(entry) ? text : text ? `${entry} (${text})` : entry;
        const row = {...known, label: named(known.label), name: named(known.name)};
        const box = {row, kind, ns, caller: boxes[caller] || root, callees: []};
        box.caller.callees.push(box);
        boxes.push(box);
    }
    [root, ...boxes].forEach(box => box.callees.sort((a, b) => a.row.label.localeCompare(b.row.label)));
    return root;
}

function addBox(box, depth, left, width) {
    const element = add(pick("#flame"), "div", box.row.label, box.kind);
    Object.assign(element.style, {top: `${depth * BOX_HEIGHT}px`, left: `${100 * left}%`, width: `${100 * width}%`});
    element.classList.toggle("found", Boolean(pick("#search").value && box.caller) && isSought(box.row));
    element.onmouseenter = () =>
        pick("#pointed").textContent = `${share(box.ns, listing.job)}, ${duration(box.ns)}: ${box.row.name}  ${box.row.module}`;
    element.onclick = () => {
        zoomed = box;
        showFlame();
        if (box.row.link)
            showSource(box.row.link);
    };
    return element;
}

function showFlame() {
    pick("#flame").textContent = "";
    const callers = [];
    for (let box = zoomed.caller; box; box = box.caller)
        callers.unshift(box);
    callers.forEach((box, depth) => addBox(box, depth, 0, 1).classList.add("outer"));
    let rows = 0;
    for (const waiting = [[zoomed, callers.length, 0]]; waiting.length;) {
        let [box, depth, left] = waiting.pop();
        addBox(box, depth, left, box.ns / zoomed.ns);
        rows = Math.max(rows, depth + 1);
        for (const callee of box.callees) {
            if (callee.ns >= THINNEST_SHARE * zoomed.ns)
                waiting.push([callee, depth + 1, left]);
            left += callee.ns / zoomed.ns;
        }
    }
    pick("#flame").style.height = `${rows * BOX_HEIGHT}px`;
}

function showListing() {
    listing = pick("#unfold").checked ? profile.unfolded : profile.folded;
    zoomed = growTree();
    showScript();
    showFlame();
    showFunctions();
}

document.title = `mextop: ${profile.command}`;
pick("#command").textContent = profile.command;
pick("#summary").textContent = profile.summary;
profile.notes.forEach(note => add(pick("#notes"), "li", note));
profile.files.forEach((file, number) => Object.assign(add(pick("#files"), "option", file.name), {value: number, title: file.path}));
pick("#files").onchange = event => showSource([event.target.value]);
pick("#search").oninput = () => {
    showFlame();
    showFunctions();
};
pick("#entries-section").hidden = !profile.entries.length;
pick("#flame-section").hidden = !profile.unfolded.boxes.length;
pick("#functions-section").hidden = !profile.unfolded.functions.length;
if (!profile.scriptLeads)
    pick(".side-by-side").after(pick("#script-section"));
pick("#source-section").hidden = !profile.files.length;
pick("#script-key").hidden = !profile.folded.boxes.some(box => box[2] === "script");
pick("#unfold").checked = !profile.startsFolded;
pick("#unfold").onchange = showListing;
showFaults();
showRanks();
showEntries();
showListing();
if (profile.files.length)
    showSource(profile.hottest || [0]);
