package io.smgate.sdk;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.smgate.v1.Address;

/** The names of tenants, users, devices and groups. */
final class Names {
  private static final int MAX_BYTES = 128;

  private Names() {}

  static Address address(String user, String device) {
    return Address.newBuilder().setUser(user).setDevice(device).build();
  }

  /** Unlike {@code equals}, it overlooks the fields that a newer peer may have added. */
  static boolean same(Address a, Address b) {
    return a.getUser().equals(b.getUser()) && a.getDevice().equals(b.getDevice());
  }

  static String show(Address address) {
    return address.getUser() + "/" + address.getDevice();
  }

  /** False if the text has half a surrogate pair, which Java would encode as a question mark. */
  static boolean isUnicode(String text) {
    return text.codePoints().noneMatch(c -> Character.getType(c) == Character.SURROGATE);
  }

  static boolean isName(String name) {
    return !name.isEmpty()
        && isUnicode(name)
        && name.getBytes(UTF_8).length <= MAX_BYTES
        && name.chars().noneMatch(Character::isISOControl);
  }

  static boolean isAddress(Address address) {
    return isName(address.getUser()) && isName(address.getDevice());
  }

  static void check(String name, String what) {
    Failure.BAD_NAME.unless(
        isName(name), what + " must be 1 to 128 bytes of UTF-8, with no control character.");
  }

  static void check(Address address, String whose) {
    check(address.getUser(), whose + " user");
    check(address.getDevice(), whose + " device");
  }
}
