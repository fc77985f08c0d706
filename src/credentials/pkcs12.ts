import { createPrivateKey, type KeyObject, X509Certificate } from "node:crypto";
import forge from "node-forge";
import { derOid } from "./der.ts";

const PBES2 = derOid("1.2.840.113549.1.5.13");

/**
 * Throws the library's own error for a wrong pass phrase or a damaged file. Node cannot take a key out of such a file,
 * nor read the RC2 in which browsers have long exported them.
 */
export function readPkcs12(bytes: Buffer, passPhrase: string): { certificates: X509Certificate[]; keys: KeyObject[] } {
  const pfx = forge.asn1.fromDer(bytes.toString("binary"));
  // Modern files want the pass phrase as UTF-8 for their ciphers and as UTF-16 for their checksum, and forge takes
  // only one form. The caller's matching of key and certificate stands in for the checksum.
  const isModern = bytes.includes(PBES2);
  if (isModern && Array.isArray(pfx.value)) pfx.value.splice(2);
  const bags = forge.pkcs12
    .pkcs12FromAsn1(pfx, false, isModern ? forge.util.encodeUtf8(passPhrase) : passPhrase)
    .safeContents.flatMap(({ safeBags }) => safeBags);

  // forge decodes RSA objects, and leaves others as ASN.1.
  const { certBag, keyBag, pkcs8ShroudedKeyBag } = forge.pki.oids;
  const certificates = bags
    .filter(({ type }) => type === certBag)
    .map(({ cert, asn1 }) => new X509Certificate(encode(cert ? forge.pki.certificateToAsn1(cert) : asn1)));
  const keys = bags
    .filter(({ type }) => type === keyBag || type === pkcs8ShroudedKeyBag)
    .map(({ key, asn1 }) =>
      createPrivateKey(key ? forge.pki.privateKeyToPem(key) : { key: encode(asn1), format: "der", type: "pkcs8" }),
    );
  return { certificates, keys };
}

function encode(value: forge.asn1.Asn1): Buffer {
  return Buffer.from(forge.asn1.toDer(value).getBytes(), "binary");
}
