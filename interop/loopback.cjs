// Preloaded into servers that would otherwise listen on every interface.
const dns = require("node:dns");
const { Server } = require("node:net");

const listen = Server.prototype.listen;
Server.prototype.listen = function (port, ...rest) {
  if (typeof port === "object" || typeof rest[0] === "string") return listen.call(this, port, ...rest);
  // Naming a host makes `listen` wait for a look-up, and callers ask for their port at once.
  const lookup = dns.lookup;
  dns.lookup = (address, _options, found) => found(null, [{ address, family: 4 }]);
  try {
    return listen.call(this, Number(port), "127.0.0.1", ...rest.filter((argument) => typeof argument === "function"));
  } finally {
    dns.lookup = lookup;
  }
};
