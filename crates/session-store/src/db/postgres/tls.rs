//! TLS with the meaning that libpq gives to `sslmode`.

use super::options::ConnectionOptions;
use crate::error::{Error, Result};
use chatbot_env::expand_tilde;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
    client::{
        WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    },
    crypto::{self, CryptoProvider},
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
};
use std::{fmt::Display, sync::Arc};

const USUAL_ROOTS: &str = "~/.postgresql/root.crt";

pub(super) fn config(options: &ConnectionOptions) -> Result<ClientConfig> {
    let provider = chatbot_env::net::crypto_provider();
    let verifier = Verifier::new(options, provider.clone())?;
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(|error| unusable("TLS", error))?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));

    let Some(certificate_path) = options.get("sslcert") else {
        return Ok(builder.with_no_client_auth());
    };
    let Some(key_path) = options.get("sslkey") else {
        return Ok(builder.with_no_client_auth());
    };
    let key = PrivateKeyDer::from_pem_file(expand_tilde(key_path))
        .map_err(|error| unusable(key_path, error))?;
    builder
        .with_client_auth_cert(read_certificates(certificate_path)?, key)
        .map_err(|error| unusable(certificate_path, error))
}

fn unusable(what: &str, cause: impl Display) -> Error {
    Error::Invalid(format!("cannot use {what} for PostgreSQL: {cause}"))
}

fn read_certificates(path: &str) -> Result<Vec<CertificateDer<'static>>> {
    CertificateDer::pem_file_iter(expand_tilde(path))
        .and_then(Iterator::collect)
        .map_err(|error| unusable(path, error))
}

fn root_certificates(sslrootcert: Option<&str>) -> Result<Vec<CertificateDer<'static>>> {
    match sslrootcert {
        Some(path) if path != "system" => read_certificates(path),
        None if expand_tilde(USUAL_ROOTS).exists() => read_certificates(USUAL_ROOTS),
        _ => Ok(rustls_native_certs::load_native_certs().certs),
    }
}

#[derive(Debug)]
struct Verifier {
    /// `None` for the modes that encrypt without checking who answers.
    chain: Option<Arc<WebPkiServerVerifier>>,
    checks_name: bool,
    provider: Arc<CryptoProvider>,
}

impl Verifier {
    fn new(options: &ConnectionOptions, provider: Arc<CryptoProvider>) -> Result<Self> {
        let mode = options.get("sslmode").unwrap_or_default();
        let sslrootcert = options.get("sslrootcert");
        let checks_chain =
            mode.starts_with("verify") || (mode == "require" && sslrootcert.is_some());
        let checks_name = mode == "verify-full" || sslrootcert == Some("system");
        if !checks_chain {
            return Ok(Self { chain: None, checks_name, provider });
        }

        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(root_certificates(sslrootcert)?);
        let chain = WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone())
            .build()
            .map_err(|error| unusable("sslrootcert", error))?;
        Ok(Self { chain: Some(chain), checks_name, provider })
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let Some(chain) = &self.chain else {
            return Ok(ServerCertVerified::assertion());
        };
        let verdict = chain.verify_server_cert(certificate, intermediates, name, ocsp, now);

        // The name is checked last, so a wrong one means that the chain is good.
        if !self.checks_name && verdict.as_ref().is_err_and(is_wrong_name) {
            return Ok(ServerCertVerified::assertion());
        }
        verdict
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let algorithms = &self.provider.signature_verification_algorithms;
        crypto::verify_tls12_signature(message, certificate, signature, algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let algorithms = &self.provider.signature_verification_algorithms;
        crypto::verify_tls13_signature(message, certificate, signature, algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}

fn is_wrong_name(error: &rustls::Error) -> bool {
    let rustls::Error::InvalidCertificate(cause) = error else {
        return false;
    };
    matches!(
        cause,
        CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. }
    )
}
