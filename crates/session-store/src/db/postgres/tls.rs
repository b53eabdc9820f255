//! TLS with the meaning that libpq gives to `sslmode`.

use super::options::ConnectionOptions;
use crate::error::{Error, Result};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
    client::{
        WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    },
    crypto::{self, CryptoProvider},
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
};
use std::sync::Arc;

#[derive(Debug)]
struct Verifier {
    /// `None` for the modes that encrypt without checking who answers.
    chain: Option<Arc<WebPkiServerVerifier>>,
    checks_name: bool,
    provider: Arc<CryptoProvider>,
}

fn invalid(what: &str) -> impl Fn(String) -> Error {
    move |cause| Error::Invalid(format!("cannot use {what} for PostgreSQL: {cause}"))
}

fn certificates(path: &str) -> Result<Vec<CertificateDer<'static>>> {
    CertificateDer::pem_file_iter(chatbot_env::expand_tilde(path))
        .and_then(Iterator::collect)
        .map_err(|error| invalid(path)(error.to_string()))
}

pub(super) fn config(options: &ConnectionOptions) -> Result<ClientConfig> {
    let provider = chatbot_env::net::crypto_provider();
    let (mode, own_roots) =
        (options.get("sslmode").unwrap_or_default(), options.get("sslrootcert"));
    let mut chain = None;
    if mode.starts_with("verify") || own_roots.is_some() && mode == "require" {
        let usual = "~/.postgresql/root.crt";
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(
            match own_roots.or(chatbot_env::expand_tilde(usual).exists().then_some(usual)) {
                Some(path) if path != "system" => certificates(path)?,
                _ => rustls_native_certs::load_native_certs().certs,
            },
        );
        let verifier =
            WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone()).build();
        chain = Some(verifier.map_err(|error| invalid("sslrootcert")(error.to_string()))?);
    }
    let verifier = Verifier {
        chain,
        checks_name: mode == "verify-full" || own_roots == Some("system"),
        provider: provider.clone(),
    };
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(|error| invalid("TLS")(error.to_string()))?;
    let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
    let Some((certificate, key)) = options.get("sslcert").zip(options.get("sslkey")) else {
        return Ok(builder.with_no_client_auth());
    };
    let key = PrivateKeyDer::from_pem_file(chatbot_env::expand_tilde(key))
        .map_err(|error| invalid(key)(error.to_string()))?;
    builder
        .with_client_auth_cert(certificates(certificate)?, key)
        .map_err(|error| invalid(certificate)(error.to_string()))
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        others: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        use CertificateError::{NotValidForName, NotValidForNameContext};
        match self
            .chain
            .as_ref()
            .map(|chain| chain.verify_server_cert(own, others, name, ocsp, now))
        {
            // The name is checked last, so this error means that the chain is good.
            Some(Err(rustls::Error::InvalidCertificate(
                NotValidForName | NotValidForNameContext { .. },
            ))) if !self.checks_name => Ok(ServerCertVerified::assertion()),
            verdict => verdict.unwrap_or(Ok(ServerCertVerified::assertion())),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(
            message,
            own,
            signature,
            &self.provider.signature_verification_algorithms,
        )
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(
            message,
            own,
            signature,
            &self.provider.signature_verification_algorithms,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}
