// Stands in for yargs's string-width, which loads Unicode tables at every start. Our help is plain ASCII.
export default (text) => text.length;
