#!/usr/bin/env bash
# With a fresh key, has OpenSSL and Bouncy Castle read each form that smgate writes, and smgate read
# what they write:
#   tests/formats/peers.sh [SMGATE]
set -euo pipefail
# shellcheck source=tools/common.sh
source "$(dirname "$(readlink -f "$0")")/../../tools/common.sh"
"$root/tools/setup.sh" test peers

if (($# == 0)); then
  "$root/tools/setup.sh" build
  configure release
  cmake --build "$root/build" --target smgate --parallel "$(job_count)" >&2
fi
smgate=$(realpath "${1:-$root/build/smgate}")
scratch=$(mktemp -d)
trap 'say "Line $LINENO failed. Its files are in $scratch."' ERR
cd "$scratch"

head -c 300 /dev/urandom >message
echo 'correct horse' >password
"$smgate" key generate --out pkcs8.pem --public-out spki.pem
"$smgate" key convert pkcs8.pem --out sec1.pem --format sec1
"$smgate" key convert pkcs8.pem --out pkcs8.der --encoding der
"$smgate" key convert pkcs8.pem --out encrypted.pem --new-password-file password
"$smgate" key convert pkcs8.pem --out scalar.hex --format raw
for form in raw compressed; do "$smgate" key convert spki.pem --out $form.hex --format $form; done
"$smgate" sm2 encrypt --key spki.pem --in message --out der.sm2
for layout in C1C3C2 C1C2C3; do
  for c1 in uncompressed bare compressed; do
    "$smgate" sm2 encrypt --key spki.pem --in message --out $layout-$c1.sm2 --format $layout --c1 $c1
  done
done
for form in der raw; do
  "$smgate" sm2 sign --key pkcs8.pem --in message --signature $form.sig --format $form
done
"$smgate" sm2 sign --key pkcs8.pem --in message --signature empty-id.sig --id ''

for key in pkcs8.pem pkcs8.der sec1.pem encrypted.pem; do
  openssl pkey -in $key -passin file:password -pubout | cmp - spki.pem
done
openssl pkeyutl -decrypt -inkey pkcs8.pem -in der.sm2 | cmp - message
verify=(openssl pkeyutl -verify -pubin -inkey spki.pem -rawin -digest sm3 -in message)
"${verify[@]}" -sigfile der.sig -pkeyopt distid:1234567812345678
"${verify[@]}" -sigfile empty-id.sig
openssl pkeyutl -encrypt -pubin -inkey spki.pem -in message -out openssl.sm2
openssl pkeyutl -sign -inkey pkcs8.pem -rawin -digest sm3 -in message -out openssl.sig
openssl req -new -key pkcs8.pem -subj /CN=alice -out request.pem
openssl req -x509 -key pkcs8.pem -subj /CN=alice -out certificate.pem

jars=/usr/share/java
java -cp $jars/bcprov.jar:$jars/bcpkix.jar:$jars/bcutil.jar "$root/tests/formats/BouncyCastlePeer.java"

for ciphertext in openssl.sm2 bc.C1C3C2.sm2 bc.C1C2C3.sm2; do
  "$smgate" sm2 decrypt --key bc.key --in $ciphertext | cmp - message
done
"$smgate" sm2 verify --key certificate.pem --in message --signature openssl.sig --id ''
for form in der raw; do
  "$smgate" sm2 verify --key request.pem --in message --signature bc.$form.sig --id alice
done
rm -r "$scratch"
say "OpenSSL and Bouncy Castle agree with smgate."
