export { BrokerError } from "./model/errors.ts";
