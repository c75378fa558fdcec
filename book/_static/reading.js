// Small comforts that the theme lacks.
addEventListener("DOMContentLoaded", () => {
  // On a phone, the drawer of contents would go on covering the section that was chosen.
  for (const drawer of document.querySelectorAll("dialog")) {
    drawer.addEventListener("click", (event) => event.target.closest("a[href]") && drawer.close());
  }

  // A GIF cannot be paused, so a canvas with its first frame takes its place.
  for (const image of document.querySelectorAll("article img[src$='.gif']")) {
    const [still, button] = ["canvas", "button"].map((name) => document.createElement(name));
    const show = (moving) => {
      [image.hidden, still.hidden] = [!moving, moving];
      button.textContent = moving ? "Stop the animation" : "Play the animation";
    };
    const stop = async () => {
      await image.decode();
      [still.width, still.height] = [image.naturalWidth, image.naturalHeight];
      still.getContext("2d").drawImage(image, 0, 0);
      show(false);
    };
    Object.assign(still, { role: "img", ariaLabel: image.alt, className: "animation-still" });
    button.className = "btn btn-sm animation-button";
    button.addEventListener("click", () => (image.hidden ? show(true) : stop()));
    image.after(still);
    image.parentElement.after(button);
    show(true);
    if (matchMedia("(prefers-reduced-motion)").matches) stop();
  }
});
