//! Where libpq judges a server's certificate otherwise than a browser does. It takes the version 1
//! certificates that PostgreSQL's manual makes, one that is its own root, and a name in the subject.

use rustls::pki_types::{
    CertificateDer, CertificateRevocationListDer, ServerName, SignatureVerificationAlgorithm,
    UnixTime,
};
use std::net::IpAddr;
use x509_cert::{
    Version,
    crl::CertificateList,
    der::{Decode, Encode, oid::ObjectIdentifier},
    ext::pkix::{SubjectAltName, name::GeneralName},
};

const COMMON_NAME: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.5.4.3");

pub(super) type Algorithms = &'static [&'static dyn SignatureVerificationAlgorithm];

#[derive(Debug, PartialEq)]
pub(super) struct Certificate(x509_cert::Certificate);

impl Certificate {
    pub fn parse(der: &CertificateDer) -> Option<Self> {
        x509_cert::Certificate::from_der(der).ok().map(Self)
    }

    /// Whether its key made `signature`, by any of the algorithms.
    pub fn has_signed(&self, message: &[u8], signature: &[u8], algorithms: Algorithms) -> bool {
        let key = self.0.tbs_certificate.subject_public_key_info.subject_public_key.raw_bytes();
        algorithms.iter().any(|way| way.verify_signature(key, message, signature).is_ok())
    }

    /// Whether it is that root itself or, in version 1, was issued by it. Version 1 has no
    /// extensions, so there is nothing else to check.
    pub fn rests_directly_on(&self, root: &Self, now: UnixTime, algorithms: Algorithms) -> bool {
        if !self.is_valid_at(now) || !root.is_valid_at(now) {
            return false;
        }
        let body = &self.0.tbs_certificate;
        if body.issuer != root.0.tbs_certificate.subject {
            return false;
        }
        let Ok(signed) = body.to_der() else { return false };
        self == root
            || (body.version == Version::V1
                && root.has_signed(&signed, self.0.signature.raw_bytes(), algorithms))
    }

    fn is_valid_at(&self, now: UnixTime) -> bool {
        let validity = &self.0.tbs_certificate.validity;
        let first = validity.not_before.to_unix_duration().as_secs();
        let last = validity.not_after.to_unix_duration().as_secs();
        (first..=last).contains(&now.as_secs())
    }

    /// The subject's name counts only if there is no alternative one of the host's kind.
    pub fn is_for(&self, server: &ServerName) -> bool {
        let host = server.to_str();
        let address: Option<IpAddr> = host.parse().ok();
        let body = &self.0.tbs_certificate;
        let Ok(alternatives) = body.get::<SubjectAltName>() else { return false };

        let mut has_own_kind = false;
        for name in alternatives.into_iter().flat_map(|(_, names)| names.0) {
            let is_match = match name {
                GeneralName::DnsName(pattern) => {
                    has_own_kind |= address.is_none();
                    covers(pattern.as_str(), &host)
                }
                GeneralName::IpAddress(octets) => {
                    has_own_kind |= address.is_some();
                    address.is_some_and(|address| octets_of(address) == octets.as_bytes())
                }
                _ => false,
            };
            if is_match {
                return true;
            }
        }

        let mut attributes = body.subject.0.iter().flat_map(|part| part.0.iter());
        let common_name = attributes.find(|attribute| attribute.oid == COMMON_NAME);
        let pattern = common_name.and_then(|name| str::from_utf8(name.value.value()).ok());
        !has_own_kind && pattern.is_some_and(|pattern| covers(pattern, &host))
    }
}

/// It comes from the user's own file and can only refuse, so its signature is not checked.
#[derive(Debug)]
pub(super) struct RevocationList(CertificateList);

impl RevocationList {
    pub fn parse(der: &CertificateRevocationListDer) -> Option<Self> {
        CertificateList::from_der(der).ok().map(Self)
    }

    pub fn revokes(&self, certificate: &Certificate) -> bool {
        let (list, body) = (&self.0.tbs_cert_list, &certificate.0.tbs_certificate);
        let mut revoked = list.revoked_certificates.iter().flatten();
        list.issuer == body.issuer && revoked.any(|one| one.serial_number == body.serial_number)
    }
}

fn octets_of(address: IpAddr) -> Vec<u8> {
    match address {
        IpAddr::V4(address) => address.octets().into(),
        IpAddr::V6(address) => address.octets().into(),
    }
}

/// A leading `*` stands for one label.
fn covers(pattern: &str, host: &str) -> bool {
    match (pattern.strip_prefix("*."), host.split_once('.')) {
        (Some(domain), Some((label, rest))) => {
            !label.is_empty() && domain.eq_ignore_ascii_case(rest)
        }
        _ => pattern.eq_ignore_ascii_case(host),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wildcard_covers_exactly_one_label() {
        assert!(covers("*.Example.com", "db.example.com"));
        assert!(covers("DB", "db"));
        for host in ["example.com", "a.db.example.com", ".example.com", "db.example.org", "db"] {
            assert!(!covers("*.example.com", host), "{host}");
        }
    }
}
