package io.smgate.sdk;

import java.time.Duration;

/** How a {@link Device} or a {@link Backend} behaves. Immutable. */
public final class Options {
  private static final Duration LONGEST_PATIENCE = Duration.ofDays(365);

  private final Duration patience;
  private final boolean trustDirectory;
  private final boolean archive;

  private Options(Builder builder) {
    patience = builder.patience;
    trustDirectory = builder.trustDirectory;
    archive = builder.archive;
  }

  /** Starts from the defaults. */
  public static Builder builder() {
    return new Builder();
  }

  Duration patience() {
    return patience;
  }

  boolean trustsDirectory() {
    return trustDirectory;
  }

  boolean isArchive() {
    return archive;
  }

  /** Collects options. */
  public static final class Builder {
    private Duration patience = Duration.ofSeconds(30);
    private boolean trustDirectory;
    private boolean archive;

    private Builder() {}

    /**
     * Sets how long a call goes on trying, from its first failure, while the gateway is away or
     * busy: 30 seconds by default, and at most a year.
     */
    public Builder patience(Duration patience) {
      Failure.BAD_REQUEST.unless(
          !patience.isNegative() && patience.compareTo(LONGEST_PATIENCE) <= 0,
          "Patience must be between zero and a year.");
      this.patience = patience;
      return this;
    }

    /** Has a device accept every change in its peers' devices and keys, without asking. */
    public Builder trustDirectory() {
      trustDirectory = true;
      return this;
    }

    /** Has a device read the copies that it gets as one of its tenant's archives. */
    public Builder actAsArchive() {
      archive = true;
      return this;
    }

    /** Returns the options as they now stand. */
    public Options build() {
      return new Options(this);
    }
  }
}
