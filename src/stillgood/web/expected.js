// Correcting a case's `expected`, at the foot of the case.

function reviewCorrection(index) {
  const root = h("div.correction.stack");
  const ofCase = { run: reviewData.run, case: index };
  const close = (notice) =>
    replace(root, notice, reviewButton("opens.plain", "Correct expected", null, open));

  async function open() {
    try {
      edit(await reviewPost("expected", ofCase));
    } catch (error) {
      close(reviewNotice("bad", error.message));
      root.scrollIntoView({ block: "center" });
    }
  }

  function edit({ text, isData, file, version }) {
    const notice = h("div");
    const save = async () => {
      try {
        await reviewPost("correct", { ...ofCase, text: box.value, version });
        const message = `Wrote ${file}. Run the suite again to judge the case by it.`;
        close(reviewNotice("good", message));
        dispatchEvent(new CustomEvent("corrected", { detail: { index, message } }));
      } catch (error) {
        replace(notice, reviewNotice("bad", error.message));
      }
    };
    const keydown = (event) => {
      if (event.key === "Escape") close();
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) save();
    };
    const rows = Math.min(12, text.split("\n").length + 1);
    const box = h(
      "textarea",
      { rows, keydown, dir: "auto", spellcheck: false, "aria-label": "Expected" },
      text,
    );
    const buttons = [
      reviewButton("note", "Save", "Ctrl+Enter", save),
      reviewButton("plain", "Cancel", "Esc", () => close()),
    ];
    const title = [isData ? "Expected, as JSON " : "Expected ", muted(file)];
    replace(root, field(title, box), notice, h("div.chips", null, buttons));
    box.focus();
    box.select();
    root.scrollIntoView({ block: "center" });
  }

  close();
  return root;
}

caseActions.push((item) => reviewCorrection(item.index));
