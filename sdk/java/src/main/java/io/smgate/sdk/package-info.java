/**
 * Sends and receives end-to-end encrypted messages through an smgate gateway.
 *
 * <p>An app that holds its own keys starts at {@link io.smgate.sdk.Device}, and a tenant's server
 * at {@link io.smgate.sdk.Backend}. Calls block, and fail with {@link
 * io.smgate.sdk.SmgateException}. No argument may be null, and no result is.
 */
package io.smgate.sdk;
