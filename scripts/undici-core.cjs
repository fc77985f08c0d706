// Stands in for undici's index in the commands. That also loads fetch, WebSocket, caching and mocks, at every start.
const Dispatcher = require("../node_modules/undici/lib/dispatcher/dispatcher.js");

Dispatcher.prototype.request = require("../node_modules/undici/lib/api/api-request.js");
exports.Agent = require("../node_modules/undici/lib/dispatcher/agent.js");
exports.buildConnector = require("../node_modules/undici/lib/core/connect.js");
