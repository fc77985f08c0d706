export default {
  name: "best-suitable",
  description: "The most productive queue: cores times speed, whatever its load",

  score: (_job, { totalSlots = 0, speed = 1 }) => totalSlots * speed,
  explain: (_job, { totalSlots, speed }) => ({ cores: totalSlots, speed }),
};
