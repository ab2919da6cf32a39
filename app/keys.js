// What a list that is worked through by keys needs, beyond the shortcuts of its buttons.
let shown;

export default function ({ data: picked }) {
    const press = (event) => {
        const typing = event.target.closest?.("input, textarea");
        // A key that is held down, or pressed under an open question, would decide on a row that is not in view.
        const unseen = event.repeat || document.querySelector('[data-testid="stPopoverBody"]')?.checkVisibility();
        if (unseen && !typing && /^[aesux]$/i.test(event.key)) event.stopImmediatePropagation();
        // Shortcuts rest while a box has the focus. Enter or Escape in the note hands it back.
        const done = ["Enter", "Escape"].includes(event.key) && !event.isComposing;
        if (done && typing?.closest('[class*="st-key-note-"]')) setTimeout(() => typing.blur());
    };
    const reveal = () => {
        document.querySelector(".st-key-bl-finding")?.scrollTo(0, 0);
        document.querySelector(".st-key-bl-list .bl-picked")?.scrollIntoView({ block: "nearest" });
        const example = document.querySelector(".st-key-bl-example");
        if (example?.getBoundingClientRect().top < 0) example.scrollIntoView();
    };
    window.addEventListener("keydown", press, true);
    if (picked !== shown) requestAnimationFrame(() => requestAnimationFrame(reveal));
    shown = picked;
    return () => window.removeEventListener("keydown", press, true);
}
