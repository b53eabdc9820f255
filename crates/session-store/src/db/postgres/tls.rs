//! TLS with the meaning that libpq gives to `sslmode` and its other options.

use super::{
    certificate::{Certificate, RevocationList},
    options::ConnectionOptions,
};
use crate::error::{Error, Result};
use chatbot_env::expand_tilde;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
    SupportedProtocolVersion,
    client::{
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_cert_signed_by_trust_anchor,
    },
    crypto::WebPkiSupportedAlgorithms,
    pki_types::{
        CertificateDer, CertificateRevocationListDer, PrivateKeyDer, ServerName, UnixTime,
        pem::PemObject,
    },
    server::ParsedCertificate,
    version::{TLS12, TLS13},
};
use std::{fmt::Display, sync::Arc};

const USUAL_ROOTS: &str = "~/.postgresql/root.crt";
const USUAL_REVOCATIONS: &str = "~/.postgresql/root.crl";
const USUAL_CERTIFICATE: &str = "~/.postgresql/postgresql.crt";
const USUAL_KEY: &str = "~/.postgresql/postgresql.key";

pub(super) fn config(options: &ConnectionOptions) -> Result<ClientConfig> {
    let provider = chatbot_env::net::crypto_provider();
    let verifier = Verifier::new(options, provider.signature_verification_algorithms)?;
    let builder = ClientConfig::builder_with_provider(provider)
        .with_protocol_versions(&versions(options))
        .map_err(|error| unusable("those versions of TLS", error))?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));

    let certificate_path = options.get("sslcert").unwrap_or(USUAL_CERTIFICATE);
    let sends_certificate = options.sslmode() != "disable"
        && options.get("sslcertmode") != Some("disable")
        && expand_tilde(certificate_path).exists();
    let mut config = if sends_certificate {
        let key_path = options.get("sslkey").unwrap_or(USUAL_KEY);
        let key = PrivateKeyDer::from_pem_file(expand_tilde(key_path))
            .map_err(|error| unusable(key_path, error))?;
        builder
            .with_client_auth_cert(read_certificates(certificate_path)?, key)
            .map_err(|error| unusable(certificate_path, error))?
    } else {
        builder.with_no_client_auth()
    };

    config.enable_sni = options.get("sslsni") != Some("0");
    // `sslnegotiation=direct` needs it.
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok(config)
}

fn versions(options: &ConnectionOptions) -> Vec<&'static SupportedProtocolVersion> {
    let oldest = options.get("ssl_min_protocol_version").unwrap_or_default().to_lowercase();
    let newest = options.get("ssl_max_protocol_version").unwrap_or("tlsv1.3").to_lowercase();
    let mut versions = Vec::new();
    for (name, version) in [("tlsv1.2", &TLS12), ("tlsv1.3", &TLS13)] {
        if (oldest.as_str()..=newest.as_str()).contains(&name) {
            versions.push(version);
        }
    }
    versions
}

fn unusable(what: &str, cause: impl Display) -> Error {
    Error::Invalid(format!("cannot use {what} for PostgreSQL: {cause}"))
}

fn read_certificates(path: &str) -> Result<Vec<CertificateDer<'static>>> {
    CertificateDer::pem_file_iter(expand_tilde(path))
        .and_then(Iterator::collect)
        .map_err(|error| unusable(path, error))
}

/// `None` if the server is not to be verified. With a file of roots it is, in any mode.
fn root_certificates(options: &ConnectionOptions) -> Result<Option<Vec<CertificateDer<'static>>>> {
    let named = options.get("sslrootcert");
    let path = named.unwrap_or(USUAL_ROOTS);
    let must_verify = options.sslmode().starts_with("verify");
    let has_file = expand_tilde(path).exists();

    // Where libpq would ask for a file, we trust the system's roots.
    if named == Some("system") || (named.is_none() && must_verify && !has_file) {
        return Ok(Some(rustls_native_certs::load_native_certs().certs));
    }
    if must_verify || (has_file && options.sslmode() != "disable") {
        return read_certificates(path).map(Some);
    }
    Ok(None)
}

/// A list that is named must be there, and one that cannot be read refuses the connection.
fn revocation_lists(options: &ConnectionOptions) -> Result<Vec<RevocationList>> {
    let path = options.get("sslcrl").unwrap_or(USUAL_REVOCATIONS);
    if options.sslmode() == "disable" || (path == USUAL_REVOCATIONS && !expand_tilde(path).exists())
    {
        return Ok(Vec::new());
    }
    let lists: Vec<_> = CertificateRevocationListDer::pem_file_iter(expand_tilde(path))
        .and_then(Iterator::collect)
        .map_err(|error| unusable(path, error))?;
    let parsed: Option<Vec<_>> = lists.iter().map(RevocationList::parse).collect();
    parsed
        .filter(|lists| !lists.is_empty())
        .ok_or_else(|| unusable(path, "it holds no revocation list of version 2 in PEM"))
}

#[derive(Debug)]
struct Verifier {
    revocations: Vec<RevocationList>,
    /// `None` for encrypting without checking who answers.
    roots: Option<Vec<CertificateDer<'static>>>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    fn new(options: &ConnectionOptions, algorithms: WebPkiSupportedAlgorithms) -> Result<Self> {
        let checks_name = options.sslmode() == "verify-full";
        Ok(Self {
            revocations: revocation_lists(options)?,
            roots: root_certificates(options)?,
            checks_name,
            algorithms,
        })
    }

    fn verify_chain(
        &self,
        der: &CertificateDer,
        intermediates: &[CertificateDer],
        now: UnixTime,
    ) -> Result<(), rustls::Error> {
        let Some(roots) = &self.roots else { return Ok(()) };
        let algorithms = self.algorithms.all;
        let certificate = parse(der)?;
        for root in roots.iter().filter_map(Certificate::parse) {
            if certificate.rests_directly_on(&root, now, algorithms) {
                return Ok(());
            }
        }

        let mut anchors = RootCertStore::empty();
        anchors.add_parsable_certificates(roots.iter().cloned());
        let parsed = ParsedCertificate::try_from(der)?;
        verify_server_cert_signed_by_trust_anchor(&parsed, &anchors, intermediates, now, algorithms)
    }

    /// rustls's own check refuses a certificate of version 1.
    fn verify_handshake(
        &self,
        message: &[u8],
        der: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let certificate = parse(der)?;
        for (scheme, algorithms) in self.algorithms.mapping {
            if *scheme == signed.scheme
                && certificate.has_signed(message, signed.signature(), algorithms)
            {
                return Ok(HandshakeSignatureValid::assertion());
            }
        }
        Err(CertificateError::BadSignature.into())
    }
}

fn parse(der: &CertificateDer) -> Result<Certificate, CertificateError> {
    Certificate::parse(der).ok_or(CertificateError::BadEncoding)
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let mut chain = intermediates.iter().chain([certificate]).filter_map(Certificate::parse);
        if chain.any(|one| self.revocations.iter().any(|list| list.revokes(&one))) {
            return Err(CertificateError::Revoked.into());
        }
        self.verify_chain(certificate, intermediates, now)?;
        if self.checks_name && !parse(certificate)?.is_for(name) {
            return Err(CertificateError::NotValidForName.into());
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.verify_handshake(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.verify_handshake(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
