import { BlockList, isIP } from "node:net";

const LOOPBACK = subnets(["127.0.0.0/8", "0.0.0.0/32", "::1/128"]);
const PRIVATE = subnets([
  "10.0.0.0/8",
  "172.16.0.0/12",
  "192.168.0.0/16",
  "169.254.0.0/16",
  "100.64.0.0/10",
  "fc00::/7",
  "fe80::/10",
]);
const PRIVATE_NAME = /^[^.]+$|\.(localhost|local|lan|internal|home\.arpa|ts\.net)$/;

/** `hostname` is as `URL` gives it, here and below. */
export function isLoopback(hostname: string): boolean {
  return hostname === "localhost" || holds(LOOPBACK, hostname);
}

/** On this machine or a private network, as far as the name shows. */
export function isLocal(hostname: string): boolean {
  if (isLoopback(hostname) || holds(PRIVATE, hostname)) return true;
  return !hostname.startsWith("[") && PRIVATE_NAME.test(hostname);
}

/** Whether an address lies in a range such as `10.0.0.0/8`. False for a name, or a range that is not one. */
export function isInSubnet(hostname: string, range: string): boolean {
  try {
    return holds(subnets([range]), hostname);
  } catch {
    return false;
  }
}

function subnets(ranges: string[]): BlockList {
  const list = new BlockList();
  for (const [address = "", bits] of ranges.map((range) => range.split("/"))) {
    list.addSubnet(address, Number(bits), familyOf(address));
  }
  return list;
}

function holds(list: BlockList, hostname: string): boolean {
  const address = hostname.replace(/^\[|\]$/g, "");
  return isIP(address) !== 0 && list.check(address, familyOf(address));
}

function familyOf(address: string): "ipv4" | "ipv6" {
  return address.includes(":") ? "ipv6" : "ipv4";
}
