// Preloaded into servers that would otherwise listen on every interface.
const dns = require("node:dns");
const { Server } = require("node:net");

const listen = Server.prototype.listen;

function lookUpAtOnce(address, _options, found) {
  found(null, [{ address, family: 4 }]);
}

Server.prototype.listen = function (port, ...rest) {
  const hasOptions = typeof port === "object";
  const namesHost = typeof rest[0] === "string";
  if (hasOptions || namesHost) {
    return listen.call(this, port, ...rest);
  }

  // Naming a host makes `listen` wait for a look-up, and callers ask for their port at once.
  const lookup = dns.lookup;
  dns.lookup = lookUpAtOnce;
  try {
    const callbacks = rest.filter((argument) => typeof argument === "function");
    return listen.call(this, Number(port), "127.0.0.1", ...callbacks);
  } finally {
    dns.lookup = lookup;
  }
};
