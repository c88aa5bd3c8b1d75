// reviewers.js: Where an admin names the people who look after an audience's lessons.

async function reviewersPanel() {
  const { reviewers } = await get("reviewers");
  const rows = reviewers.map(({ user, name, audience }) => {
    const remove = async () => {
      await post("remove-reviewer", { id: user, audience });
      await showChange(`${name} no longer reviews for ${audienceName(audience)}.`);
    };
    return element(
      "div.row",
      element("p.grow.words", name),
      chip(audienceName(audience), "info"),
      button("Remove", remove),
    );
  });
  const about = "They approve, edit, pause and import lessons for their audience. They see nothing private.";
  return panel("Reviewers", about, rows, element("div", button("Name a reviewer", openNewReviewer, { look: "plain" })));
}

function openNewReviewer() {
  const email = element("input", { type: "email", name: "email", required: true });
  const readers = Object.entries(session.audiences).filter(([audience]) => audience !== "private");
  const audience = dropdown(Object.fromEntries(readers), "everyone", { name: "audience" });
  const save = async () => {
    const { name } = await post("name-reviewer", { email: email.value, audience: audience.value });
    await showChange(`${name} now reviews for ${audienceName(audience.value)}.`);
  };
  const fields = [field("Their e-mail address in Open WebUI", email), field("Reviews the lessons for", audience)];
  openDialog("Name a reviewer", fields, { label: "Save", save });
}
