package io.smgate.sdk;

import io.smgate.v1.DirectoryServiceGrpc;
import io.smgate.v1.RotateKeysRequest;

/** Replaces a device's keys in steps that a crash cannot tear. Thread-safe. */
final class Rotation {
  private final Folder folder;
  private final Link link;

  Rotation(Folder folder, Link link) {
    this.folder = folder;
    this.link = link;
  }

  /** The request for an identity's next keys. */
  static RotateKeysRequest request(Identity identity) {
    Keys next = identity.nextKeys().get();
    return RotateKeysRequest.newBuilder()
        .setDevice(identity.address())
        .setVersion(identity.version() + 1)
        .setSigningKey(next.signingKey())
        .setEncryptionKey(next.encryptionKey())
        .setEndorsement(next.endorsement())
        .build();
  }

  /** Stores the next keys, unless an unfinished rotation has. */
  Identity begin() {
    Keys next = Keys.generate();
    return folder.update(identity -> identity.rotating(next, Sm.RANDOM));
  }

  /** Gives the gateway the identity's next keys, if it has any, and makes them current. */
  void finish(Identity identity) {
    if (identity.nextKeys().isPresent()) {
      RotateKeysRequest request = request(identity);
      link.call(DirectoryServiceGrpc.getRotateKeysMethod(), request);
      confirm(request.getVersion());
    }
  }

  void confirm(int version) {
    folder.update(identity -> identity.rotated(version));
  }
}
